"""Fixes the uses that flang leaves on the host's variable.

Within a construct, flang redeclares each variable of a clause. In CUDA Fortran, and in nested
constructs, the statements may still use the outer declaration.
"""

from cufrt.compiler.flang import fortran
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.openacc.clauses import get_clause_variable
from cufrt.compiler.openacc.visibility import get_designator


def _find_inner_declaration(clause: Operation) -> Operation | None:
    users = clause.result.users
    users = users + [
        user for step in users if step.name == "fir.box_addr" for user in step.result.users
    ]
    return next((user for user in users if user.name == "hlfir.declare"), None)


def _has_subscripts(variable: Value) -> bool:
    selections = (
        step.match_producer("hlfir.designate") for step in fortran.walk_view_chain(variable)
    )
    return any(selection and fortran.is_subscripted(selection) for selection in selections)


def _find_same_components(component: Value, construct: Operation) -> list[Value]:
    return [
        selection.result
        for selection in construct.walk_operations("hlfir.designate")
        if get_designator(selection.result) == get_designator(component)
        if not _has_subscripts(selection.result) and not _has_subscripts(component)
    ]


def use_inner_declaration(clause: Operation) -> None:
    variable, inner = get_clause_variable(clause), _find_inner_declaration(clause)
    if not inner or clause.is_within(inner.parent):  # CACHE has no construct of its own
        return
    construct, outer = inner.parent, variable.match_producer("hlfir.declare")
    if outer:
        pairs = list(zip(outer.results, inner.results, strict=True))
    else:
        pairs = [(same, inner.results[0]) for same in _find_same_components(variable, construct)]
    for old, new in pairs:
        if old.type == new.type:
            old.replace_with(new, {user for user in old.users if user.is_within(construct)})

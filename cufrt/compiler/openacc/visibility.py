"""Which variables of a compute construct a data clause names, there or on a construct around it."""

from dataclasses import dataclass, field

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.operands import get_operands
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.openacc.clauses import get_clause_variable, get_clauses

Designator = tuple[str, ...]
"""flang's name for a variable or a COMMON block, and then any components."""


def get_designator(variable: Value) -> Designator:
    declarations, storage = fortran.find_declarations(variable), fortran.get_storage(variable)
    if declarations:
        return declarations[0].get_string("uniq_name"), *fortran.get_variable_name(variable).split(
            "%"
        )[1:]
    block = storage.match_producer("fir.address_of")
    return (block.get_symbol_reference("symbol"),) if block else ()


@dataclass
class VisibleClauses:
    mapped: set[Designator] = field(default_factory=set)
    """The variables whose clauses have certainly been processed when the region starts."""
    shared: set[Designator] = field(default_factory=set)
    """The variables that the region must not make private, though they may not be present yet."""
    default_is_present: bool = False


def find_visible_clauses(compute: Operation) -> VisibleClauses:
    visible = VisibleClauses()
    constructs = [
        compute,
        *(outer for outer in compute.walk_ancestors() if outer.name == "acc.data"),
    ]
    for construct in constructs:
        may_be_skipped = construct is not compute and get_operands(construct, "if")
        named = {get_designator(get_clause_variable(clause)) for clause in get_clauses(construct)}
        (visible.shared if may_be_skipped else visible.mapped).update(named - {()})
    defaults = filter(None, (construct.get_enum("defaultAttr") for construct in constructs))
    visible.default_is_present = next(defaults, None) == "present"
    return visible

"""Lets the specifics of a generic take expressions in device code.

flang takes their dummies for device data and an expression for host data, and so finds no match.
"""

from cufrt.compiler.source.scopes import Scope
from cufrt.compiler.source.statements import is_name
from cufrt.compiler.source.view import Source


def _find_specifics(interface: Scope) -> list[Scope]:
    listed = [s for s in interface.statements if "procedure" in s.words[:2]]
    names = {word for statement in listed for word in statement.words if is_name(word)}
    siblings = interface.parent.children if interface.parent else []
    return [*interface.children, *(s for s in siblings if s.name in names and s.dummies)]


def _is_generic(scope: Scope) -> bool:
    header = scope.header
    return header is not None and header.get_word(0) == "interface" and len(header.words) > 1


def _accept_any_memory(procedure: Scope) -> None:
    already_ignored = {
        word for s in procedure.statements if s.get_word(0) == "ignore_tkr" for word in s.words
    }
    dummies = [procedure.symbols[name] for name in procedure.dummies if name not in already_ignored]
    excluded_attributes = {"value", "allocatable", "pointer", "external", "shared"}
    eligible_names = [
        d.name
        for d in dummies
        if d.type_keyword not in ("", "procedure") and not d.attributes & excluded_attributes
    ]
    if eligible_names:
        listed = ", ".join(f"(d) {name}" for name in eligible_names)
        procedure.declarations[-1].statement.add_after(f"ignore_tkr {listed}", "!dir$")
        procedure.statements.append(procedure.declarations[-1].statement.after[-1])


def rewrite_device_generics(source: Source) -> None:
    if not source.may_contain("interface") or not source.may_contain("device"):
        return
    for generic in filter(_is_generic, list(source.file_scope.walk_scopes())):
        specifics = _find_specifics(generic)
        # If the generic also has a host specific, only the memory space may distinguish them.
        if all("device" in procedure.prefixes for procedure in specifics):
            for procedure in specifics:
                _accept_any_memory(procedure)

"""Branches, calls, returns and thread termination."""

from emulator.ptx.syntax import BranchTargets, Group, Name, Operand, PtxError, Signature
from emulator.translator.decoder import Decoder
from emulator.translator.symbols import Callee, CallParameter, mangle_name
from emulator.translator.types import U32, U64


def _require_symbol(decoder: Decoder, operand: Operand, kind: type):
    symbol = decoder.scope[operand.text] if isinstance(operand, Name) else None
    if not isinstance(symbol, kind):
        raise PtxError(f"expected a {kind.__name__} operand, got {operand}")
    return symbol


def _format_switch(decoder: Decoder, value: str, cases: dict[int, str]) -> str:
    listed = " ".join(f"case {number}: {code} break;" for number, code in cases.items())
    return f"switch ({value}) {{ {listed} default: machine->report_invalid_jump({decoder.line}); }}"


def _translate_bra(decoder: Decoder) -> str:
    decoder.accept_modifier("uni")
    (label,) = decoder.require_operands(1)
    return f"goto {mangle_name(label.text)};"


def _translate_brx(decoder: Decoder) -> str:
    decoder.require_modifier("idx")
    decoder.accept_modifier("uni")
    index, table = decoder.require_operands(2)
    labels = _require_symbol(decoder, table, BranchTargets).labels
    cases = {number: f"goto {mangle_name(label)};" for number, label in enumerate(labels)}
    return _format_switch(decoder, decoder.read_operand(index, U32), cases)


def _pop_parameter_list(decoder: Decoder, operands: list[Operand]) -> list[CallParameter]:
    """Removes and returns a leading parenthesized list of `operands`, if there is one."""
    if not operands or not isinstance(operands[0], Group):
        return []
    return [_require_symbol(decoder, item, CallParameter) for item in operands.pop(0).items]


def _is_compatible_call(
    signature: Signature, results: list[CallParameter], arguments: list[CallParameter]
) -> bool:
    expected = [[p.bytes for p in side] for side in (signature.results, signature.parameters)]
    return expected == [[p.bytes for p in side] for side in (results, arguments)]


def _translate_call(decoder: Decoder) -> str:
    """Translates `call (results), target, (arguments)`; an indirect call adds a prototype."""
    decoder.accept_modifier("uni")
    operands = list(decoder.instruction.operands)
    results = _pop_parameter_list(decoder, operands)
    target = operands.pop(0)
    arguments = _pop_parameter_list(decoder, operands)
    arrays = ", ".join(parameter.array for parameter in results + arguments)
    if not operands:
        function = _require_symbol(decoder, target, Callee).function
        if not _is_compatible_call(function.signature, results, arguments):
            raise PtxError(f"the call does not match the signature of `{function.name}`")
        return f"{mangle_name(function.name)}({arrays});"
    cases = {
        symbol.address: f"{mangle_name(symbol.function.name)}({arrays});"
        for symbol in decoder.scope.values()
        if isinstance(symbol, Callee)
        and symbol.is_address_taken
        and not symbol.function.is_kernel
        and _is_compatible_call(symbol.function.signature, results, arguments)
    }
    return _format_switch(decoder, decoder.read_operand(target, U64), cases)


def _translate_ret(decoder: Decoder) -> str:
    decoder.accept_modifier("uni")
    return "goto leave;"


def _translate_nanosleep(decoder: Decoder) -> str:
    decoder.require_modifier("u32")
    return "machine->yield();"


INSTRUCTIONS = {
    "bra": _translate_bra,
    "brx": _translate_brx,
    "call": _translate_call,
    "ret": _translate_ret,
    "exit": lambda decoder: "machine->exit();",
    "trap": lambda decoder: f"machine->trap({decoder.line});",
    "nanosleep": _translate_nanosleep,
}

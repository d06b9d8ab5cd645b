"""Reads variables, parameters and signatures."""

from dataclasses import replace

from emulator.ptx.syntax import InitialAddress, Number, Signature, Variable
from emulator.ptx.tokens import Tokens

SPACES = (".reg", ".param", ".local", ".shared", ".const", ".global")
_TYPE_BYTES = {
    **{f".{kind}{bits}": bits // 8 for kind in "bus" for bits in (8, 16, 32, 64)},
    ".f16": 2,
    ".f32": 4,
    ".f64": 8,
    ".b128": 16,
    ".pred": 1,
}


def _read_initial_value(tokens: Tokens) -> Number | InitialAddress:
    if tokens.is_at_number():
        number = tokens.read_number()
        if not tokens.accept("("):
            return number
        address = _read_initial_value(tokens)
        tokens.expect(")")
        return replace(address, byte_index=number.value.bit_length() // 8 - 1)
    if tokens.accept("generic"):
        tokens.expect("(")
        name = tokens.read_name()
        tokens.expect(")")
        return InitialAddress(name, tokens.read_offset(), is_generic=True)
    return InitialAddress(tokens.read_name(), tokens.read_offset(), is_generic=False)


def _read_specifiers(tokens: Tokens) -> Variable:
    """Reads the state space, attributes, alignment and type that precede a declared name."""
    space = tokens.expect(*SPACES).removeprefix(".")
    is_managed = bool(tokens.accept(".attribute"))
    if is_managed:
        for token in ("(", ".managed", ")"):
            tokens.expect(token)
    alignment = tokens.read_integer() if tokens.accept(".align") else None
    element_bytes = _TYPE_BYTES[tokens.expect(*_TYPE_BYTES)]
    # `.ptr` describes the pointee, and is only an optimization hint.
    if tokens.accept(".ptr"):
        tokens.accept(*SPACES)
        if tokens.accept(".align"):
            tokens.read_integer()
    return Variable(space, "", element_bytes, alignment or element_bytes, is_managed=is_managed)


def _read_declarator(tokens: Tokens, specifiers: Variable) -> Variable:
    variable = replace(specifiers, name=tokens.read_name())
    if tokens.accept("<"):
        variable.register_count = tokens.read_integer()
        tokens.expect(">")
    if tokens.accept("["):
        variable.length = tokens.read_integer() if tokens.is_at_number() else 0
        tokens.expect("]")
    if tokens.accept("="):
        if tokens.accept("{"):
            variable.initial_values = tokens.read_list("}", _read_initial_value)
        else:
            variable.initial_values = [_read_initial_value(tokens)]
        variable.length = variable.length or len(variable.initial_values)
    return variable


def read_variables(tokens: Tokens, is_external: bool = False) -> list[Variable]:
    """Reads one declaration, such as `.reg .b32 a, b;`."""
    specifiers = replace(_read_specifiers(tokens), is_external=is_external)
    return tokens.read_list(";", lambda _: _read_declarator(tokens, specifiers))


def _read_parameter(tokens: Tokens) -> Variable:
    if tokens.peek_token() != ".param":
        raise tokens.make_syntax_error()
    return _read_declarator(tokens, _read_specifiers(tokens))


def read_signature(tokens: Tokens) -> Signature:
    results = tokens.read_list(")", _read_parameter) if tokens.accept("(") else []
    name = tokens.read_name()
    parameters = tokens.read_list(")", _read_parameter) if tokens.accept("(") else []
    tokens.accept(".noreturn")
    return Signature(name, results, parameters)

"""Loads, stores, address spaces and the stack."""

from emulator.ptx.syntax import Address, Group, Name, Operand, PtxError
from emulator.translator.decoder import Decoder, list_items
from emulator.translator.symbols import C_SPACE_NAMES, CallParameter, MemorySymbol, Register
from emulator.translator.types import BITS, BYTES, INTEGERS, PREDICATE, U64, Type

SCOPES = ("cta", "cluster", "gpu", "sys")
_ORDERS = ("weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc")
_CACHE_HINTS = ("ca", "cg", "cs", "lu", "cv", "wb", "wt")
_SPACES = ("global", "shared", "local", "const", "param")


def accept_ordering(decoder: Decoder) -> None:
    """Consumes the order and scope modifiers: emulated memory is sequentially consistent."""
    decoder.accept_modifier(*_ORDERS)
    decoder.accept_modifier(*SCOPES)


def _format_parameter_pointer(parameter: CallParameter, offset: int, size: int) -> str:
    if offset < 0 or offset + size > parameter.bytes:
        raise PtxError(
            f"{size} bytes at offset {offset} exceed the {parameter.bytes}-byte parameter"
        )
    return f"({parameter.array} + {offset})"


def format_host_pointer(
    decoder: Decoder, access: str, space: str | None, address_operand: Operand, size: int
) -> str:
    """Returns C that checks an access of `size` bytes, and evaluates to their host address."""
    if not isinstance(address_operand, Address):
        raise PtxError(f"expected an address operand, got {address_operand}")
    symbol = (
        decoder.scope[address_operand.base.text] if isinstance(address_operand.base, Name) else None
    )
    if isinstance(symbol, CallParameter) and space == "param":
        return _format_parameter_pointer(symbol, address_operand.base.offset, size)
    address = decoder.read_bits(address_operand.base)
    if isinstance(symbol, MemorySymbol) and space is None:
        space = symbol.space
    arguments = f"{decoder.line}, {access}, {C_SPACE_NAMES[space]}, {address}, {size}"
    return f"machine->access_memory({arguments})"


def _begin_access(
    decoder: Decoder, access: str, address_operand: Operand, count: int
) -> tuple[Type, str]:
    """Returns the element type, and C that declares `data` as a pointer to `count` elements."""
    type_ = decoder.require_type(*BYTES, *BITS, "b128", *INTEGERS, "f32", "f64").copy_type
    accept_ordering(decoder)
    decoder.accept_modifier(*_CACHE_HINTS)
    pointer = format_host_pointer(
        decoder, access, decoder.accept_modifier(*_SPACES), address_operand, count * type_.bytes
    )
    return type_, f"{type_.c_type} *data = (void *){pointer};"


def _list_vector_elements(decoder: Decoder, operand: Operand) -> list[Operand]:
    if isinstance(operand, Group) and len(operand.items) > 1:
        decoder.require_modifier(f"v{len(operand.items)}")
    return list_items(operand)


def _is_read(decoder: Decoder, register: Operand) -> bool:
    symbol = decoder.scope.get(register.text) if isinstance(register, Name) else None
    return not isinstance(symbol, Register) or symbol.is_read


def _translate_ld(decoder: Decoder) -> str:
    vector, address_operand = decoder.require_operands(2)
    results = _list_vector_elements(decoder, vector)
    # LLVM loads three aligned values as four, where the fourth may be past a variable's end.
    if len(results) == 4 and not _is_read(decoder, results[3]):
        results = results[:3]
    decoder.accept_modifier("nc")
    type_, code = _begin_access(decoder, "READ", address_operand, len(results))
    for index, result in enumerate(results):
        code += " " + decoder.write_result(result, type_, f"data[{index}]")
    return code


def _translate_st(decoder: Decoder) -> str:
    address_operand, vector = decoder.require_operands(2)
    sources = _list_vector_elements(decoder, vector)
    type_, code = _begin_access(decoder, "WRITE", address_operand, len(sources))
    for index, source in enumerate(sources):
        code += f" data[{index}] = {decoder.read_operand(source, type_)};"
    return code


def _translate_cvta(decoder: Decoder) -> str:
    """Translates `cvta` without checks, since code may convert an address that it never uses."""
    result, address = decoder.read_operands(decoder.require_type("u64"))
    sign = "-" if decoder.accept_modifier("to") else "+"
    window = f"WINDOW({C_SPACE_NAMES[decoder.require_modifier(*_SPACES)]})"
    return decoder.write_result(result, U64, f"{address} {sign} {window}")


def _translate_isspacep(decoder: Decoder) -> str:
    result, address = decoder.read_operands(U64)
    space = C_SPACE_NAMES[decoder.require_modifier("global", "shared", "local")]
    return decoder.write_result(result, PREDICATE, f"get_address_space({address}) == {space}")


def _translate_fence(decoder: Decoder) -> str:
    decoder.require_operands(0)
    decoder.accept_modifier(*_ORDERS)
    decoder.require_modifier(*SCOPES, "gl")
    return "machine->yield();"


def _translate_alloca(decoder: Decoder) -> str:
    decoder.require_modifier("u64")
    if len(decoder.instruction.operands) == 2:
        result, size, alignment = *decoder.read_operands(U64), 8
    else:
        result, size, alignment = decoder.read_operands(U64, U64)
    address = f"machine->stack_allocate({decoder.line}, {size}, {alignment})"
    return decoder.write_result(result, U64, address)


def _translate_stacksave(decoder: Decoder) -> str:
    (result,) = decoder.require_operands(1)
    return decoder.write_result(result, decoder.require_type("u64"), "machine->stack_save()")


def _translate_stackrestore(decoder: Decoder) -> str:
    (saved,) = decoder.require_operands(1)
    return f"machine->stack_restore({decoder.read_operand(saved, decoder.require_type('u64'))});"


INSTRUCTIONS = {
    "ld": _translate_ld,
    "ldu": _translate_ld,
    "st": _translate_st,
    "cvta": _translate_cvta,
    "isspacep": _translate_isspacep,
    "fence": _translate_fence,
    "membar": _translate_fence,
    "alloca": _translate_alloca,
    "stacksave": _translate_stacksave,
    "stackrestore": _translate_stackrestore,
}

"""Generates the descriptions and initializers of variables with static storage."""

from emulator.ptx.syntax import InitialAddress, Number, PtxError, Variable
from emulator.translator.symbols import C_SPACE_NAMES, MemorySymbol, Scope


def _translate_address(initial: InitialAddress, scope: Scope) -> str:
    target = scope[initial.name]
    address = f"{target.address} + {initial.offset}ll"
    if initial.is_generic and isinstance(target, MemorySymbol):
        address += f" + WINDOW({C_SPACE_NAMES[target.space]})"
    return f"({address}) >> {8 * (initial.byte_index or 0)}"


def translate_initializer(variable: Variable, index: int, scope: Scope) -> str:
    if len(variable.initial_values) > variable.length:
        raise PtxError(
            f"`{variable.name}` has {len(variable.initial_values)} initial values, "
            f"expected at most {variable.length}"
        )
    size = variable.element_bytes
    numbers, addresses = bytearray(), []
    for position, initial in enumerate(variable.initial_values):
        if isinstance(initial, Number):
            numbers += (initial.value % 256**size).to_bytes(size, "little")
        else:
            numbers += bytes(size)
            addresses.append(
                f"((u{8 * size} *)data)[{position}] = {_translate_address(initial, scope)};"
            )
    text = "".join(f"\\x{byte:02x}" for byte in numbers)
    copy = f'__builtin_memcpy(data, "{text}", {len(numbers)});'
    return "\n".join([f"static void initialize_{index}(u8 *data) {{", copy, *addresses, "}"])


def describe_variable(variable: Variable, index: int) -> str:
    if variable.is_external and variable.space != "shared":
        raise PtxError(f"undefined variable `{variable.name}`")
    fields = {
        "name": f'"{variable.name}"',
        "space": C_SPACE_NAMES[variable.space],
        "bytes": variable.bytes,
        "alignment": variable.alignment,
        "is_managed": int(variable.is_managed),
        "is_dynamic": int(variable.is_external),
        "initialize": f"initialize_{index}" if variable.initial_values else "NULL",
    }
    return format_c_struct(fields)


def format_c_struct(fields: dict[str, object]) -> str:
    return "{" + ", ".join(f".{name} = {value}" for name, value in fields.items()) + "}"

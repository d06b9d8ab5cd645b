"""What HLFIR and FIR operations mean in Fortran's terms."""

from collections.abc import Iterator

from cufrt.compiler.flang import names
from cufrt.compiler.flang.operands import change_operands, get_operand_groups
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Block, Operation, Value
from cufrt.compiler.ir.module import Module, get_argument_attributes
from cufrt.compiler.ir.types import Type

DECLARES = ("hlfir.declare", "fir.declare", "fircg.ext_declare")
ALIASES = ("fir.convert", "fir.volatile_cast", "builtin.unrealized_conversion_cast", *DECLARES)
EMBOXES = ("fir.embox", "fircg.ext_embox")
REBOXES = ("fir.rebox", "fircg.ext_rebox", "fir.rebox_assumed_rank")
SELECTIONS = ("hlfir.designate", "hlfir.parent_comp", "fir.array_coor", "fircg.ext_array_coor",
              "fir.coordinate_of")  # fmt: skip
REDESCRIPTIONS = (*EMBOXES, *REBOXES, "fir.box_addr", "fir.unboxchar", "fir.emboxchar")
ATOMICS = ("llvm.atomicrmw", "llvm.cmpxchg")
BYTE_COPIES = ("llvm.intr.memmove", "llvm.intr.memcpy")
VIEWS = (*ALIASES, *SELECTIONS, *REDESCRIPTIONS, "fir.load", "fir.pack_array")
"""Operations whose result accesses the variable of their first operand, or a part of it."""

IN_DEVICE_MEMORY = ("device", "constant", "shared")
IN_MANAGED_MEMORY = ("managed", "unified")


def get_view_base(view: Operation) -> Value:
    """Returns the operand that `view`, one of `VIEWS`, is a view of."""
    return view.operands[0]


def is_device_code(function: Operation) -> bool:
    return function.get_enum(names.CUDA_PROCEDURE) in ("device", "global", "grid_global")


def is_kernel(function: Operation) -> bool:
    return function.get_enum(names.CUDA_PROCEDURE) in ("global", "grid_global")


def is_runtime_call(call: Operation) -> bool:
    return names.is_runtime_function(call.callee) or call.callee.startswith("cufrt_")


def get_enclosing_function(operation: Operation) -> Operation:
    return next(outer for outer in operation.walk_ancestors() if outer.name == "func.func")


def drop_body(function: Operation) -> None:
    """Turns `function` into a declaration, as if another file defined it."""
    function.make_declaration()
    function.set_attribute("sym_visibility", '"private"')
    function.set_attribute("llvm.linkage", None)
    function.set_attribute("linkage", None)
    function.location_text = function.location.text


def get_procedure_name(operation: Operation) -> str:
    """Returns the source name of the procedure or main program that contains `operation`."""
    functions = (outer for outer in operation.walk_ancestors() if outer.name.endswith(".func"))
    function = next(functions, None)
    if function and function.symbol == names.MAIN_PROGRAM:
        return function.get_string(names.DUMMY_NAME).lower() or "main"
    return names.get_source_name(function.symbol) if function else ""


def strip_aliases(value: Value) -> Value:
    while alias := value.match_producer(*ALIASES):
        value = get_view_base(alias)
    return value


def strip_type_erasure(value: Value) -> Value:
    """Returns `value` as it was before any conversion to an untyped descriptor or pointer."""
    while value.parsed_type.is_untyped and (step := value.match_producer("fir.convert")):
        value = get_view_base(step)
    return value


def find_final_uses(value: Value) -> Iterator[tuple[Operation, Value]]:
    """Yields each user of `value` beyond converts and declares, with the alias that it uses."""
    for user in dict.fromkeys(value.users):
        if user.name not in ALIASES:
            yield user, value
        elif get_view_base(user) is value:
            for result in user.results:
                yield from find_final_uses(result)


def walk_view_chain(value: Value) -> Iterator[Value]:
    """Yields `value`, then each value that it is a view of, back to the variable's storage."""
    yield value
    while view := value.match_producer(*VIEWS):
        value = get_view_base(view)
        yield value


def get_storage(value: Value) -> Value:
    *_, storage = walk_view_chain(value)
    return storage


def find_declarations(value: Value) -> list[Operation]:
    """Returns the declarations in the view chain of `value`: associate names, then the variable."""
    return [
        declare for step in walk_view_chain(value) if (declare := step.match_producer(*DECLARES))
    ]


def find_global(module: Module, value: Value) -> Operation | None:
    """Returns the global whose address `value` is, if any."""
    address = value.match_producer("fir.address_of")
    found = module.symbols.get(address.get_symbol_reference("symbol")) if address else None
    return found if found and found.name == "fir.global" else None


def is_defined(variable: Operation) -> bool:
    """True if this file defines the storage of the global `variable`."""
    return variable.has_body or variable.has_attribute("initVal")


def get_dummy_attributes(value: Value) -> dict[str, str]:
    """Returns the attributes of `value` if it is a dummy argument; otherwise an empty
    dictionary."""
    block = value.owner
    if (
        isinstance(block, Block)
        and block.parent.get_attribute("arg_attrs")
        and block is block.parent.entry
    ):
        return get_argument_attributes(block.parent)[value.index]
    return {}


def get_dummy_cuda_attribute(value: Value) -> str | None:
    text = get_dummy_attributes(value).get(names.CUDA_DUMMY)
    return syntax.parse_enum_value(text) if text else None


def get_cuda_attribute(value: Value) -> str | None:
    """Returns the CUDA attribute of the variable that `value` is, or is part of."""
    for step in walk_view_chain(value):
        producer = step.producer
        if (
            attribute := producer.get_enum("data_attr")
            if producer
            else get_dummy_cuda_attribute(step)
        ):
            return attribute
    return None


def has_flag(declare: Operation, *flags: str) -> bool:
    """True if the variable has any of these attributes, such as `optional` or `target`."""
    return not declare.get_flags("fortran_attrs").isdisjoint(flags)


def clear_dummy_scope(declare: Operation) -> None:
    """Updates the declaration of a dummy that now names a local copy. flang would otherwise assume
    that the two do not alias."""
    change_operands(declare, scope=())
    declare.set_attribute("dummy_arg_no", None)


def is_temporary(declare: Operation) -> bool:
    return declare.get_string("uniq_name").startswith(".")


def add_flag(declare: Operation, flag: str) -> None:
    flags = sorted({*declare.get_flags("fortran_attrs"), flag})
    declare.set_attribute("fortran_attrs", f"#fir.var_attrs<{', '.join(flags)}>")


def get_complex_part(designate: Operation) -> str | None:
    text = designate.get_attribute("complex_part")
    return None if text is None else "im" if text == "true" else "re"


def is_subscripted(designate: Operation) -> bool:
    groups = get_operand_groups(designate)
    return bool(groups["subscripts"] or groups["substring"])


def get_selected_components(operation: Operation) -> list[tuple[Type, str]]:
    """Returns the (derived type, component name) pairs that `operation` selects."""
    if operation.name == "fir.field_index":
        return [(operation.get_type_attribute("on_type"), operation.get_string("field_id"))]
    if operation.name == "hlfir.designate" and operation.has_attribute("component"):
        name = operation.get_string("component")
        return [(get_view_base(operation).parsed_type.element, name)] if name else []
    if operation.name != "fir.coordinate_of":
        return []
    record, pairs = get_view_base(operation).parsed_type.element, []
    for index in operation.get_integers("field_indices"):
        if 0 <= index < len(record.components):
            name, type_ = record.components[index]
            pairs.append((record, name))
            record = type_.element
    return pairs


def get_variable_name(value: Value) -> str:
    """Returns a name such as `grid%cells`; empty if `value` is not part of a variable."""
    parts: list[str] = []
    for step in walk_view_chain(value):
        producer = step.producer
        if producer is None:
            name = syntax.unquote_string(get_dummy_attributes(step).get(names.DUMMY_NAME, '""'))
        else:
            parts = [name for _, name in get_selected_components(producer)] + parts
            is_global = producer.name == "fir.address_of"
            name = names.get_source_name(
                producer.get_symbol_reference("symbol")
                if is_global
                else producer.get_string("uniq_name")
            )
        if name:
            return "%".join([name, *parts])
    return "%".join(parts)


def get_atomic_operation(atomic: Operation) -> str:
    """Returns LLVM's name for the operation of `atomic`, such as `xchg` or `fadd`."""
    if atomic.name != "llvm.atomicrmw":
        return "cmpxchg"
    return names.ATOMIC_OPERATIONS[atomic.get_integers("bin_op")[0]]


def get_constant_value(value: Value) -> int | None:
    constant = strip_aliases(value).match_producer("arith.constant")
    return next(iter(constant.get_integers("value")), None) if constant else None


def get_constant_text(module: Module, address: Value) -> str | None:
    """Returns the characters of the literal that `address` points to, if it points to one."""
    literal = find_global(module, strip_aliases(address))
    found = (
        literal.walk_operations("fir.string_lit")
        if literal and literal.has_attribute("constant")
        else []
    )
    is_text = len(found) == 1 and found[0].result.parsed_type.name == "1"
    return found[0].get_string("value") if is_text and found[0].has_attribute("value") else None


def find_last_line(function: Operation) -> int:
    file = function.location.file
    ends = (block.last.location for block in function.regions[0] if block.last)
    return max((end.line for end in ends if end.file == file), default=0)


def find_needed_symbols(operation: Operation) -> set[str]:
    """Returns the symbols that `operation` references, and the type information needed to lower
    it."""
    text = operation.format_text()
    records = syntax.find_boxed_records(text)
    return syntax.find_symbols(text) | records | set(map(names.mangle_type_information, records))

"""The operands of flang's operations, by name.

A name that ends in `?` may be absent, and one that ends in `*` is a list. An operation that does
not fit its layout is an error, so that another version of flang is never misread.
"""

from collections.abc import Sequence

from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Operation, Value
from cufrt.errors import UnsupportedError

_ACC_CLAUSES = ("attach", "cache", "copyin", "create", "declare_device_resident", "declare_link",
                "deviceptr", "firstprivate", "getdeviceptr", "nocreate", "present", "private",
                "reduction", "update_device", "use_device")  # fmt: skip
_ACC_COMPUTE = "if? self? reductions* private* firstprivate* data*"
_ALLOCATION = "lengths* shape*"
_DECLARE = "memory shape? lengths* scope? storage?"
_GRID_AND_BLOCK = "grid_x grid_y grid_z block_x block_y block_z"

# These state the size of each group in `operandSegmentSizes`.
_SEGMENTED = {
    **{f"acc.{clause}": "variable pointer? bounds* async*" for clause in _ACC_CLAUSES},
    "acc.bounds": "lower? upper? extent? stride? start?",
    "acc.data": "if? async* wait* data*",
    "acc.enter_data": "if? async? device? wait* data*",
    "acc.exit_data": "if? async? device? wait* data*",
    "acc.host_data": "if? data*",
    "acc.init": "device_num? if?",
    "acc.kernels": f"async* wait* gangs* workers* vector* {_ACC_COMPUTE}",
    "acc.parallel": f"async* wait* gangs* workers* vector* {_ACC_COMPUTE}",
    "acc.serial": f"async* wait* {_ACC_COMPUTE}",
    "acc.set": "default_async? device_num? if?",
    "acc.shutdown": "device_num? if?",
    "acc.update": "if? async* wait* data*",
    "acc.loop": "lower* upper* step* gang* workers* vector* tile* cache* private* firstprivate* "
    "reductions*",
    "cf.cond_br": "condition if_true* if_false*",
    "cuf.alloc": _ALLOCATION,
    "cuf.allocate": "descriptor message? stream? pinned? source?",
    "cuf.kernel": "grid* block* stream? lower* upper* step* reductions*",
    "cuf.kernel_launch": f"{_GRID_AND_BLOCK} shared? stream? arguments*",
    "cuf.shared_memory": _ALLOCATION,
    "fir.alloca": _ALLOCATION,
    "fir.allocmem": _ALLOCATION,
    "fir.array_coor": "memory shape? slice? subscripts* lengths*",
    "fir.declare": _DECLARE,
    "fir.do_loop": "lower upper step reductions* carried*",
    "fir.embox": "memory shape? slice? lengths* mold?",
    "fir.rebox": "memory shape? slice?",
    "fir.slice": "triplets* fields* substring*",
    "gpu.launch_func": f"after* {_GRID_AND_BLOCK} cluster_x? cluster_y? cluster_z? shared? "
    "arguments* stream?",
    "hlfir.apply": "memory subscripts* lengths*",
    "hlfir.associate": "source shape? lengths*",
    "hlfir.declare": _DECLARE,
    **dict.fromkeys(("hlfir.maxloc", "hlfir.minloc"), "array dimension? mask? back?"),
    **dict.fromkeys(("hlfir.maxval", "hlfir.minval", "hlfir.sum"), "array dimension? mask?"),
    "hlfir.designate": "memory component_shape? subscripts* substring* shape? lengths*",
    "llvm.call": "arguments* bundles*",
    "omp.map.info": "variable data? members* bounds*",
    "omp.target": "allocate* allocator* depend* device? has_device_addr* host_eval* if? "
    "in_reduction* is_device_ptr* maps* private* thread_limit?",
}
_PLAIN = {
    "acc.atomic.read": "address destination",
    "acc.atomic.update": "address",
    "acc.atomic.write": "address value",
    "arith.select": "condition if_true if_false",
    "cuf.data_transfer": "source destination shape?",
    "cuf.deallocate": "descriptor message?",
    "fir.copy": "source destination",
    "fir.freemem": "address",
    "fir.if": "condition",
    "fir.load": "address",
    "fir.store": "value address",
    "hlfir.assign": "source destination",
    "llvm.atomicrmw": "address value",
    "llvm.cmpxchg": "address expected value",
}
_LAYOUTS = {name: layout.split() for name, layout in (_SEGMENTED | _PLAIN).items()}


def _is_valid_group(field: str, values: Sequence[Value]) -> bool:
    return field.endswith("*") or len(values) == 1 or (field.endswith("?") and not values)


def get_operand_groups(operation: Operation) -> dict[str, list[Value]]:
    fields = _LAYOUTS[operation.name]
    if operation.name in _SEGMENTED:
        groups = operation.get_segments()
    else:
        groups = [[value] for value in operation.operands]
        groups += [[] for _ in fields[len(groups) :]]
    if len(groups) != len(fields) or not all(map(_is_valid_group, fields, groups, strict=True)):
        raise UnsupportedError(
            operation.location,
            f"this flang's `{operation.name}` does not have the operands that cufrt knows",
        )
    return {field.rstrip("?*"): group for field, group in zip(fields, groups, strict=True)}


def get_operands(operation: Operation, name: str) -> list[Value]:
    return get_operand_groups(operation)[name]


def get_operand(operation: Operation, name: str) -> Value:
    return get_operands(operation, name)[0]


def flatten_operand_groups(
    name: str, groups: dict[str, Sequence[Value]]
) -> tuple[list[Value], dict[str, str]]:
    """Returns the operands of a new operation in order, and its `operandSegmentSizes` property."""
    fields = [field.rstrip("?*") for field in _LAYOUTS[name]]
    assert groups.keys() <= set(fields), groups.keys()
    ordered = [groups.get(field, ()) for field in fields]
    sizes = {"operandSegmentSizes": syntax.format_integer_array([len(group) for group in ordered])}
    return [value for group in ordered for value in group], sizes if name in _SEGMENTED else {}


def change_operands(operation: Operation, **changed: Sequence[Value]) -> None:
    values, properties = flatten_operand_groups(
        operation.name, {**get_operand_groups(operation), **changed}
    )
    operation.set_operands(values)
    for name, text in properties.items():
        operation.set_attribute(name, text)

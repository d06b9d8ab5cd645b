"""Workarounds for allocations and frees that flang sends to the wrong allocator.

The input is host HLFIR, or FIR for deallocation. In the output, each allocation of CUDA data sets
its allocator and has its full size, and each free reaches the allocator that owns the data.
"""

from collections.abc import Callable

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.flang.operands import change_operands, get_operand, get_operands
from cufrt.compiler.ir import types
from cufrt.compiler.ir.model import Value
from cufrt.compiler.ir.module import Module

_ALLOCATORS = {
    "pinned": lib.ALLOCATOR_PINNED,
    "device": lib.ALLOCATOR_DEVICE,
    "managed": lib.ALLOCATOR_MANAGED,
    "unified": lib.ALLOCATOR_UNIFIED,
}


def use_allocator(build: FirBuilder, descriptor: Value, allocator: int) -> None:
    build.call(
        "cufrt_use_allocator", [build.convert(descriptor, POINTER), build.constant(allocator)]
    )


def set_allocators(module: Module) -> None:
    """Sets the allocator before each ALLOCATE. The components of a module-level object, and a
    pointer after `=>`, have none."""
    for allocate in module.walk_operations("cuf.allocate"):
        if allocator := _ALLOCATORS.get(allocate.get_enum("data_attr") or ""):
            use_allocator(
                FirBuilder.create_above(module, allocate),
                get_operand(allocate, "descriptor"),
                allocator,
            )


def set_constructor_allocators(
    module: Module, attributes_of: Callable[[str, str], set[str]]
) -> None:
    """Sets the allocator of each managed or pinned component in a structure constructor, whose data
    flang would put on the host's heap."""
    for assignment in module.walk_operations("hlfir.assign"):
        if not (assignment.has_attribute("realloc") and assignment.has_attribute("temporary_lhs")):
            continue
        component = get_operand(assignment, "destination")
        selected = fortran.get_selected_components(component.producer) if component.producer else []
        for record, name in selected:
            for attribute in attributes_of(record.name, name) & {"managed", "pinned"}:
                build = FirBuilder.create_above(module, assignment)
                use_allocator(build, component, _ALLOCATORS[attribute])


def allocate_whole_strings(module: Module) -> None:
    """flang allocates only one character for each element of a CUDA character variable."""
    for allocation in module.walk_operations("cuf.alloc"):
        stored = allocation.get_type_attribute("in_type")
        if stored.is_box or stored.element.kind != "char":
            continue
        build, as_bytes = (
            FirBuilder.create_above(module, allocation),
            types.format_array("i8", None),
        )
        # flang gives the length even where the type has it.
        lengths = get_operands(allocation, "lengths") if stored.element.nbytes is None else []
        factors = [*lengths, *get_operands(allocation, "shape")]
        size = build.convert(build.compute_byte_size(stored, factors), "index")
        declared_type = allocation.result.type
        change_operands(allocation, lengths=[], shape=[size])
        allocation.set_attribute("in_type", as_bytes)
        allocation.result_types[0] = types.format_ref(as_bytes)
        users = list(allocation.result.users)
        strings = FirBuilder.create_below(module, allocation).convert(
            allocation.result, declared_type
        )
        allocation.result.replace_with(strings, users)


def fix_pointer_deallocation(module: Module) -> None:
    """flang deallocates a CUDA pointer with the routine for allocatables, which rejects it."""
    for call in module.find_calls_to(
        names.ALLOCATABLE_DEALLOCATE, names.CUDA_ALLOCATABLE_DEALLOCATE
    ):
        if fortran.strip_type_erasure(call.operands[0]).parsed_type.target.is_box_of("ptr"):
            build = FirBuilder.create_above(module, call)
            call.replace_with(
                build.call(names.CUDA_POINTER_DEALLOCATE, call.operands, "i32").result
            )


def free_by_owner(module: Module) -> None:
    """Frees each allocatable through the core, which finds its allocator: the data may have come
    from CUDA by MOVE_ALLOC, or as a function's result."""
    for free in module.walk_operations("fir.freemem"):
        data = get_operand(free, "address")
        if not fortran.strip_aliases(data).match_producer("fir.allocmem"):
            build = FirBuilder.create_above(module, free)
            build.call_with_site("cufrt_release", [build.convert(data, POINTER)])
            free.erase_from_parent()

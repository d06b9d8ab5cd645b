"""Places the data of allocatable components under `-gpu=mem:managed`.

The input is FIR. In the output, each allocation of a component has a site, uses the managed
allocator if the policy decides so, and is probed.
"""

from collections.abc import Iterator

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import (
    POINTER,
    FirBuilder,
)
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.flang.workarounds.allocators import use_allocator
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.placement.sites import Site, SiteTable, gather_common_facts, query_policy
from cufrt.compiler.settings import Settings
from cufrt.policy import ComponentFacts, component

_RUNTIME_ALLOCATORS = (names.ALLOCATABLE_ALLOCATE, names.POINTER_ALLOCATE, names.ASSIGN)


def _is_component(address: Value) -> bool:
    selection = fortran.strip_aliases(address).match_producer("fir.coordinate_of")
    return (
        selection is not None
        and selection.result.parsed_type.target.is_box
        and bool(fortran.get_selected_components(selection))
    )


def _find_boxes(data: Value) -> Iterator[Operation]:
    for user, known_as in fortran.find_final_uses(data):
        if user.name == "fir.embox":
            yield user
        elif user.name == "fir.result" and user.parent.name == "fir.if":
            yield from _find_boxes(user.parent.results[user.operands.index(known_as)])


def _find_stores_to_components(allocation: Operation) -> list[tuple[Operation, Value]]:
    return [
        (embox, get_operand(user, "address"))
        for embox in _find_boxes(allocation.result)
        for user in embox.result.users
        if user.name == "fir.store" and _is_component(get_operand(user, "address"))
    ]


def _allocate_managed(
    module: Module, site: Site, allocation: Operation, emboxes: list[Operation]
) -> None:
    build = FirBuilder.create_above(module, allocation, site.location)
    size = build.compute_byte_size(allocation.get_type_attribute("in_type"), allocation.operands)
    data = build.call_with_site("cufrt_component_allocate", [size], POINTER)
    allocation.replace_with(build.convert(data.result, allocation.result.type))
    for embox in emboxes:
        embox.set_attribute(
            "allocator_idx", syntax.format_typed_number(lib.ALLOCATOR_COMPONENT, "i32")
        )


def _find_allocated_components(call: Operation) -> list[Value]:
    if call.callee.startswith(_RUNTIME_ALLOCATORS):
        return list(filter(_is_component, call.operands[:1]))
    if fortran.is_runtime_call(call):
        return []
    components = filter(_is_component, call.operands)
    return [
        address
        for address in components
        if fortran.strip_aliases(address).parsed_type.target.is_box_of("heap")
    ]


def decide_components(module: Module, table: SiteTable, settings: Settings) -> None:
    def decide_site(operation: Operation, address: Value) -> Site:
        facts = ComponentFacts(
            **gather_common_facts(operation, fortran.strip_aliases(address)),
            allocatable=fortran.strip_aliases(address).parsed_type.target.is_box_of("heap"),
            managed_mode=settings.flags.managed_mode,
        )
        decision = query_policy(settings.policy.component, facts, component.PLACEMENTS)
        return table.add_site(Site("component", facts, decision, "host"))

    def add_observation(site: Site, after: Operation, address: Value) -> None:
        build = FirBuilder.create_below(module, after, site.location)
        build.call_with_site("cufrt_component_observe", [build.convert(address, POINTER)])

    with_attribute = _find_components_with_attributes(module)
    for function in module.list_functions():
        if fortran.is_device_code(function):
            continue
        for operation in function.walk_operations("fir.allocmem", "fir.call"):
            if operation.name == "fir.allocmem":
                stores = _find_stores_to_components(operation)
                site = decide_site(operation, stores[0][1]) if stores else None
                if site and settings.apply and site.decided == "managed":
                    _allocate_managed(module, site, operation, [embox for embox, _ in stores])
                elif site and settings.apply:
                    build = FirBuilder.create_below(module, operation, site.location)
                    build.call_with_site(
                        "cufrt_observe", [build.convert(operation.result, POINTER)]
                    )
                continue
            for address in _find_allocated_components(operation):
                if _get_component_key(address) in with_attribute:
                    continue
                site = decide_site(operation, address)
                if settings.apply and site.decided == "managed":
                    use_allocator(
                        FirBuilder.create_above(module, operation), address, lib.ALLOCATOR_COMPONENT
                    )
                # A procedure may well leave the component with the data that it had.
                if settings.apply and fortran.is_runtime_call(operation):
                    add_observation(site, operation, address)


def _get_component_key(address: Value) -> tuple[str, str] | None:
    selection = fortran.strip_aliases(address).producer
    pairs = fortran.get_selected_components(selection) if selection else []
    return (pairs[-1][0].name, pairs[-1][1]) if pairs else None


def _find_components_with_attributes(module: Module) -> set[tuple[str, str] | None]:
    """Returns the components that `cuf` operations allocate. FIR types carry no CUDA attribute."""
    return {
        _get_component_key(get_operand(operation, "descriptor"))
        for function in module.list_functions()
        for operation in function.walk_operations("cuf.allocate", "cuf.deallocate")
    }

"""Decides which components of a derived type OpenMP's `target` constructs map.

The input is HLFIR, which is not changed. The output is a `MappedComponent` for each decision.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.operands import get_operand, get_operands
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.placement.sites import Site, SiteTable, gather_common_facts, query_policy
from cufrt.compiler.settings import Settings
from cufrt.policy import MappingFacts, mapping

Path = tuple[str, ...]
"""The names of the components that lead from an object to one of its parts."""
Key = tuple[str, Path]
"""An object's name, and a path within it."""

_CONSTRUCTS = ("omp.target", "omp.target_data", "omp.target_enter_data")
_DATA_ACCESSES = (
    *fortran.SELECTIONS,
    "fir.load",
    "fir.store",
    "fir.call",
    "fir.copy",
)


@dataclass(frozen=True)
class Mapped:
    pointer: bool
    named: bool


@dataclass(frozen=True)
class MappedComponent:
    """A decision about one component of an object, at one construct."""

    construct: Operation
    variable: Value
    """The object's address."""
    object: str
    path: Path
    site: Site


def get_component_path(address: Value) -> Path:
    steps = reversed([step.producer for step in fortran.walk_view_chain(address) if step.producer])
    return tuple(name for step in steps for _, name in fortran.get_selected_components(step))


def _find_mapped_components(
    module: Module,
    info: Operation,
    prefix: Path = (),
    named: bool = True,
    seen: tuple[str, ...] = (),
) -> dict[Path, Mapped]:
    """Returns the allocatable and POINTER components whose data the map entry `info` maps."""
    address, data_address, members = (
        get_operands(info, name) for name in ("variable", "data", "members")
    )
    stored, path = address[0].parsed_type.target, prefix + get_component_path(address[0])
    found: dict[Path, Mapped] = {}
    if path and stored.is_box and data_address:
        found[path] = Mapped(stored.is_box_of("ptr"), named and not _is_implicit(info))
    for member in members:
        if member.producer:
            found |= _find_mapped_components(module, member.producer, prefix, named, seen)
    name = info.get_symbol_reference("mapper_id")
    if name in module.symbols and name not in seen:
        is_users = find_generated_mapper(module, info) is None
        for entry in module.symbols[name].walk_operations("omp.map.info"):
            found = _find_mapped_components(module, entry, path, is_users, (*seen, name)) | found
    return found


def _is_implicit(info: Operation) -> bool:
    siblings = get_operand(info, "variable").users
    return any(sibling.get_string("name").endswith(".implicit_map") for sibling in siblings)


def find_generated_mapper(module: Module, info: Operation) -> Operation | None:
    """Returns the mapper of the map entry `info`, if flang generated it."""
    name = info.get_symbol_reference("mapper_id")
    mapper = module.symbols.get(name) if "omp_default_mapper" in name else None
    entries = mapper.walk_operations("omp.map.info") if mapper else []
    return (
        mapper if all("implicit" in (e.get_attribute("map_type") or "") for e in entries) else None
    )


def _is_dereferenced(value: Value, seen: set[Value]) -> bool:
    """True if the data of the descriptor `value` is accessed, also through an assigned pointer."""
    if value in seen:
        return False
    seen.add(value)
    for user, known_as in fortran.find_final_uses(value):
        onward = []
        if user.name == "fir.store" and get_operand(user, "value") is known_as:
            pointer = fortran.strip_aliases(get_operand(user, "address"))
            onward = [
                use.result for use, _ in fortran.find_final_uses(pointer) if use.name == "fir.load"
            ]
        elif user.name in ("fir.box_addr", *fortran.REBOXES, *fortran.EMBOXES):
            onward = [user.result]
        elif user.callee.startswith(names.INQUIRIES):
            continue
        elif user.name in _DATA_ACCESSES or user.name.startswith("hlfir."):
            return True
        if any(_is_dereferenced(item, seen) for item in onward):
            return True
    return False


def find_component_uses(code: Operation) -> Iterator[Operation]:
    """Yields the loads of a component's descriptor in `code` whose data is then accessed."""
    for load in code.walk_operations("fir.load"):
        is_component = load.result.parsed_type.is_box and get_component_path(
            get_operand(load, "address")
        )
        if is_component and _is_dereferenced(load.result, set()):
            yield load


def _find_dereferenced_components(target: Operation) -> Iterator[tuple[Value, Path, bool]]:
    """Yields the map entry, the path and whether it is a POINTER, for each component in use."""
    maps = get_operands(target, "maps")
    first = len(target.entry.arguments) - len(maps) - len(get_operands(target, "private"))
    entries = dict(zip(target.entry.arguments[first:], maps, strict=False))
    for load in find_component_uses(target):
        if entry := entries.get(fortran.get_storage(load.result)):
            path = get_component_path(get_operand(load, "address"))
            yield entry, path, load.result.parsed_type.is_box_of("ptr")


def get_object_name(entry: Value) -> str:
    return (
        fortran.get_variable_name(get_operand(entry.producer, "variable")).partition("%")[0]
        if entry.producer
        else ""
    )


def _find_all_mapped(module: Module, construct: Operation) -> dict[Key, Mapped]:
    return {
        (get_object_name(entry), path): mapped
        for entry in construct.operands
        if (info := entry.match_producer("omp.map.info"))
        for path, mapped in _find_mapped_components(module, info).items()
    }


def _find_variables(construct: Operation) -> dict[str, Value]:
    """Returns the address of each object of which `construct` maps any part, by name."""
    found = {}
    for entry in construct.operands:
        if info := entry.match_producer("omp.map.info"):
            views = fortran.walk_view_chain(get_operand(info, "variable"))
            whole = [view for view in views if not get_component_path(view)]
            found[get_object_name(entry)] = next(
                (v for v in whole if v.parsed_type.is_address), whole[0]
            )
    return found


def _decide_construct(
    construct: Operation,
    mapped_by_flang: dict[Key, Mapped],
    used: dict[Key, bool],
    table: SiteTable,
    settings: Settings,
) -> Iterator[MappedComponent]:
    """`used` has each component that the region uses, with True for a POINTER."""
    variables = _find_variables(construct)
    unmapped: set[Key] = set()
    for key in sorted(dict.fromkeys([*mapped_by_flang, *used]), key=lambda key: len(key[1])):
        name, path = key
        leads_to_named = any(
            mapped.named and other == name and deeper[: len(path)] == path
            for (other, deeper), mapped in mapped_by_flang.items()
        )
        facts = MappingFacts(
            **gather_common_facts(construct),
            name="%".join([name, *path]),
            pointer=mapped_by_flang[key].pointer if key in mapped_by_flang else used[key],
            named=key in mapped_by_flang and leads_to_named,
            dereferenced=key in used,
            behind_unmapped=any((name, path[:length]) in unmapped for length in range(len(path))),
        )
        decision = query_policy(settings.policy.mapping, facts, mapping.PLACEMENTS)
        site = table.add_site(
            Site("mapping", facts, decision, "mapped" if key in mapped_by_flang else "unmapped")
        )
        if site.decided == "unmapped":
            unmapped.add(key)
        yield MappedComponent(construct, variables[name], name, path, site)


def decide_mappings(module: Module, table: SiteTable, settings: Settings) -> list[MappedComponent]:
    mapped_by = {
        item: _find_all_mapped(module, item) for item in module.walk_operations(*_CONSTRUCTS)
    }
    # `enter data` may run in another procedure, where the object has another name.
    entered = {
        path: mapped
        for construct, all_mapped in mapped_by.items()
        if construct.name == "omp.target_enter_data"
        for (_, path), mapped in all_mapped.items()
    }
    components: list[MappedComponent] = []
    for construct in mapped_by:
        mapped_by_flang = dict(mapped_by[construct])
        used: dict[Key, bool] = {}
        if construct.name == "omp.target":
            used = {
                (get_object_name(entry), path): pointer
                for entry, path, pointer in _find_dereferenced_components(construct)
            }
        for key in used:
            enclosing = [
                mapped_by[outer].get(key)
                for outer in construct.walk_ancestors()
                if outer in mapped_by
            ]
            present = [
                mapped
                for mapped in (mapped_by_flang.get(key), *enclosing, entered.get(key[1]))
                if mapped
            ]
            if present:
                mapped_by_flang[key] = max(present, key=lambda mapped: mapped.named)
        components += _decide_construct(construct, mapped_by_flang, used, table, settings)
    return components

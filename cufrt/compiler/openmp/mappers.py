"""Applies the mapping rule's decisions.

The input is HLFIR with flang's implicit mappers. In the output, they omit the unmapped components,
and calls of the core observe what the runtime maps.
"""

from collections import defaultdict

from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.flang.operands import change_operands, get_operand, get_operands
from cufrt.compiler.ir import syntax
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type
from cufrt.compiler.openmp.constructs import is_task
from cufrt.compiler.placement.mappings import (
    MappedComponent,
    Path,
    find_generated_mapper,
    get_component_path,
    get_object_name,
)


def _drop_data_entry(entry: Operation) -> None:
    """Takes a component's data out of a mapper. Its descriptor stays, as part of the object."""
    for user in dict.fromkeys(entry.result.users):
        if user.name != "omp.map.info":
            user.set_operands([value for value in user.operands if value is not entry.result])
            continue
        members = get_operands(user, "members")
        positions = syntax.split_list((user.get_attribute("members_index") or "[]")[1:-1])
        remaining_indices = [n for n, member in enumerate(members) if member is not entry.result]
        change_operands(user, members=[members[n] for n in remaining_indices])
        user.set_attribute(
            "members_index", syntax.format_attribute_list([positions[n] for n in remaining_indices])
        )
    entry.erase_from_parent()


def _stop_recopying(descriptor_entry: Operation) -> None:
    """Removes the `always` flag: a new copy of the descriptor would undo an earlier attachment."""
    flags = descriptor_entry.get_attribute("map_type") or ""
    descriptor_entry.set_attribute("map_type", syntax.remove_flag(flags, "always"))


def _exclude_components(
    module: Module, entry: Operation, prefix: Path, excluded_paths: set[Path]
) -> None:
    """Gives a map entry its own version of flang's mapper, since other directives share that."""
    prefix += get_component_path(get_operand(entry, "variable"))
    mapper = find_generated_mapper(module, entry)
    if not mapper or not any(path[: len(prefix)] == prefix != path for path in excluded_paths):
        return
    version = mapper.clone_isolated()
    symbol = f"{mapper.symbol}.{len(module.symbols)}"
    version.set_attribute("sym_name", syntax.quote_string(symbol))
    module.symbols[symbol] = mapper.block.insert_operation(version, mapper.next)
    entry.set_attribute("mapper_id", syntax.format_symbol_reference(symbol))
    for member in version.walk_operations("omp.map.info"):
        if prefix + get_component_path(get_operand(member, "variable")) not in excluded_paths:
            _exclude_components(module, member, prefix, excluded_paths)
        elif get_operands(member, "data"):
            _drop_data_entry(member)
        else:
            _stop_recopying(member)


def _compute_offsets(stored: Type, path: Path) -> list[int] | None:
    """Returns the offsets from an object to the descriptor at `path`: one for each indirection."""
    offsets, offset = [], 0
    for name in path:
        if stored.is_box:
            offsets.append(offset)
            offset = 0
        record = stored.element
        position = [component for component, _ in record.components].index(name)
        if record.nbytes is None:
            return None
        offset += record.compute_offsets()[position]
        stored = record.components[position][1]
    return [*offsets, offset]


def _is_mapped_immediately(construct: Operation) -> bool:
    """False if `construct` becomes a task, or has an IF clause."""
    return not is_task(construct) and all(value.type != "i1" for value in construct.operands)


def _add_observation(module: Module, component: MappedComponent) -> None:
    variable: Value = component.variable
    offsets = _compute_offsets(variable.parsed_type.target, component.path)
    if offsets is None or not variable.parsed_type.is_address:
        return
    build = FirBuilder.create_above(module, component.construct, component.site.location)
    arguments = [
        build.convert(variable, POINTER),
        build.string_constant(" ".join(map(str, offsets))),
        build.constant(int(component.site.decided == "mapped")),
    ]
    build.call_with_site("cufrt_omp_observe", arguments)


def apply_mappings(module: Module, components: list[MappedComponent]) -> None:
    excluded_paths: dict[tuple[Operation, str], set[Path]] = defaultdict(set)
    for component in components:
        if _is_mapped_immediately(component.construct):
            _add_observation(module, component)
        if component.site.decided == "unmapped":
            excluded_paths[component.construct, component.object].add(component.path)
    for (construct, name), paths in excluded_paths.items():
        for value in dict.fromkeys(construct.operands):
            if (entry := value.match_producer("omp.map.info")) and get_object_name(value) == name:
                _exclude_components(module, entry, (), paths)

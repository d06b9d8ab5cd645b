"""Reads where flang placed each descriptor, and moves those that the policy places elsewhere.

The input is the LLVM dialect. In the output, each descriptor's storage is an `llvm.alloca` or a
call of the descriptor allocator, as decided, and a probe follows where one is needed.
"""

from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import (
    LLVM_POINTER,
    LlvmBuilder,
)
from cufrt.compiler.ir.model import Operation
from cufrt.compiler.ir.module import Module
from cufrt.compiler.placement.sites import TAG_PREFIX, Site, SiteTable
from cufrt.policy import DescriptorFacts
from cufrt.unit_table import Role


def _is_variable(site: Site) -> bool:
    return isinstance(site.facts, DescriptorFacts) and site.facts.operation == "variable"


def _find_storage(module: Module, table: SiteTable) -> list[tuple[Site, Operation]]:
    found = []
    for top in module:
        if top.name in ("llvm.func", "gpu.module") and top.may_contain(TAG_PREFIX):
            for operation in top.walk_operations("llvm.alloca", "llvm.call"):
                site = table.find_site(operation)
                is_storage = (
                    operation.name == "llvm.alloca" or operation.callee == names.ALLOCATE_DESCRIPTOR
                )
                if site and site.rule == "descriptor" and site.nbytes and is_storage:
                    found.append((site, operation))
    return found


def _find_first_write(storage: Operation, table: SiteTable, site: Site) -> Operation:
    """Returns the store or copy that initializes `storage`, and precedes every other use."""
    if _is_variable(site):
        return storage
    users = (user for user in storage.result.users if user.name not in fortran.ALIASES)
    return next(user for user in users if table.find_site(user) is site)


def _move_to_stack(module: Module, site: Site, call: Operation) -> Operation:
    for user in list(call.result.users):
        if user.callee == names.FREE_DESCRIPTOR:
            user.erase_from_parent()
    slot = LlvmBuilder.create_in_frame(module, call).alloca(site.nbytes)
    call.replace_with(slot)
    assert slot.producer
    return slot.producer


def _move_to_managed(module: Module, site: Site, slot: Operation, write: Operation) -> Operation:
    for user in list(slot.result.users):
        if user.name in fortran.ALIASES and not user.result.users:  # lowering leaves these behind
            user.erase_from_parent()
    build = LlvmBuilder.create_above(module, write)
    call = build.call_with_site(
        names.ALLOCATE_DESCRIPTOR, [build.constant(site.nbytes, "i64")], LLVM_POINTER
    )
    slot.replace_with(call.result)
    return call


def _record_compiler_placements(found: list[tuple[Site, Operation]], table: SiteTable) -> None:
    for site, storage in found:
        site.compiler = "stack" if storage.name == "llvm.alloca" else "managed"
        site.freed_by_compiler = any(
            user.callee == names.FREE_DESCRIPTOR
            for user, _ in fortran.find_final_uses(storage.result)
        )
    for site in (site for site in table.sites if site.rule == "descriptor"):
        if site.sample:
            site.compiler = site.sample.compiler
            site.freed_by_compiler = site.sample.freed_by_compiler
        if site.decision is None and site.compiler == "managed":
            site.listed = True
        if site.compiler is None and not getattr(site.facts, "in_device_code", False):
            site.listed = False  # flang found it unused, and emitted nothing


def place_descriptors(module: Module, table: SiteTable, apply: bool) -> None:
    found = _find_storage(module, table)
    _record_compiler_placements(found, table)
    for site, storage in found if apply else ():
        write = _find_first_write(storage, table, site)
        # A released descriptor is built on the stack, and copied for each use.
        managed = site.decided == "managed" and site.role != Role.RELEASED
        if managed and not _is_variable(site):
            site.role = Role.TEMPORARY
        if managed and site.compiler == "stack":
            storage = _move_to_managed(module, site, storage, write)
        elif not managed and site.compiler == "managed":
            moved = _move_to_stack(module, site, storage)
            storage, write = moved, moved if write is storage else write
        if site.listed and (managed or site.observed_at_run_time):
            LlvmBuilder.create_below(module, write).call_with_site(
                "cufrt_observe", [storage.result]
            )

"""Collects the sites of the inputs of `cufrt check`, with flang's placement and the policy's."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from cufrt.compiler.batches import LAST_STEP_OF_WHOLE_FILE, split_into_batches
from cufrt.compiler.driver.build import read_unit
from cufrt.compiler.driver.file_kinds import is_c, is_fortran, is_ir
from cufrt.compiler.driver.frontend import SourceFile
from cufrt.compiler.driver.module_order import sort_by_dependencies
from cufrt.compiler.ir.llvm_text import LlvmModule
from cufrt.compiler.ir_input import Chunk, read_chunk, read_chunks
from cufrt.compiler.pipeline import run_pipeline
from cufrt.compiler.placement.emitted import find_emitted_descriptors
from cufrt.compiler.placement.sites import Site
from cufrt.compiler.self_test import require_working_flang
from cufrt.compiler.settings import Settings
from cufrt.compiler.unit import Unit
from cufrt.errors import BuildError, CufrtError
from cufrt.paths import format_display_path


@dataclass
class CollectedSites:
    sites: list[Site] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """A note for each part of the input that was not checked."""
    policy: str = ""
    flang: str = ""
    """The version of the flang that placed the descriptors."""


def _collect_batch_sites(batch: Unit) -> list[Site]:
    earlier_site_count = len(batch.table.sites)
    run_pipeline(batch, after=LAST_STEP_OF_WHOLE_FILE)
    return batch.table.sites[earlier_site_count:]


def _collect_source_sites(paths: list[Path], settings: Settings) -> list[Site]:
    require_working_flang(settings.toolchain, builds=False)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        jobs, sites = [], list[Site]()
        for file in sort_by_dependencies([SourceFile(path, settings) for path in paths]):
            unit = read_unit(file)
            run_pipeline(unit, until=LAST_STEP_OF_WHOLE_FILE)
            sites += unit.table.sites
            jobs += [pool.submit(_collect_batch_sites, batch) for batch in split_into_batches(unit)]
        return [*sites, *(site for job in jobs for site in job.result())]


def _collect_chunk_sites(chunk: Chunk, path: Path, settings: Settings) -> list[Site]:
    start = f"{format_display_path(str(path))}:{chunk.first_line}"
    step = f"flang {settings.toolchain.version} fails at the step `lower the IR`"
    try:
        unit = read_chunk(chunk, path, settings)
        try:
            run_pipeline(unit)
        except BuildError as error:
            raise BuildError(f"{error} ({step})") from None
    except (LookupError, ValueError, StopIteration) as error:
        raise BuildError(
            f"{start}: cufrt does not understand this IR, as flang {settings.toolchain.version} "
            f"prints it ({error!r})"
        ) from None
    return unit.table.sites


def _collect_lit_test_sites(
    path: Path, settings: Settings, collected: CollectedSites
) -> list[Site]:
    """Skips a failing chunk with a note. Raises its error if every chunk of `path` fails."""
    sites, failures, chunks = [], [], list(read_chunks(path))
    for chunk in chunks:
        try:
            sites += _collect_chunk_sites(chunk, path, settings)
        except BuildError as error:
            failures.append((chunk, error))
    if failures and len(failures) == len(chunks):
        raise failures[0][1]
    collected.notes += [
        f"the chunk from line {chunk.first_line} was not checked: {error}"
        for chunk, error in failures
    ]
    return sites


def _collect_llvm_ir_sites(path: Path, collected: CollectedSites) -> Iterator[Site]:
    module = LlvmModule(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
    collected.flang = collected.flang or module.flang_version
    return find_emitted_descriptors(module, path)


def _is_llvm_ir(path: Path) -> bool:
    return path.suffix.lower() == ".ll"


def _collect_all_sites(settings: Settings, collected: CollectedSites) -> Iterator[Site]:
    inputs = list(dict.fromkeys(settings.flags.inputs))
    for path in inputs:
        if not (is_fortran(path) or is_ir(path) or is_c(path) or _is_llvm_ir(path)):
            raise CufrtError(
                f"{path}: `cufrt check` takes Fortran, FIR (.fir, .mlir), HLFIR and LLVM IR (.ll)"
            )
    if not all(map(_is_llvm_ir, inputs)):
        collected.policy, collected.flang = settings.policy.name, settings.toolchain.version
    if sources := list(filter(is_fortran, inputs)):
        yield from _collect_source_sites(sources, settings)
    for path in inputs:
        if _is_llvm_ir(path):
            yield from _collect_llvm_ir_sites(path, collected)
        elif is_ir(path):
            yield from _collect_lit_test_sites(path, settings, collected)


def collect_sites(settings: Settings) -> CollectedSites:
    collected = CollectedSites()
    collected.sites += _collect_all_sites(settings, collected)
    return collected

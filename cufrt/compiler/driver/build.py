"""Builds programs and objects from several files."""

import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cufrt
from cufrt.compiler.driver import link_flags
from cufrt.compiler.driver.file_kinds import is_c, is_fortran, is_ir
from cufrt.compiler.driver.frontend import SourceFile
from cufrt.compiler.driver.make_rules import format_make_rules
from cufrt.compiler.driver.module_order import sort_by_dependencies
from cufrt.compiler.flags import Flags
from cufrt.compiler.flang.diagnostics import ToolError
from cufrt.compiler.flang.toolchain import run_tool, show_warnings
from cufrt.compiler.settings import Settings
from cufrt.errors import BuildError, CufrtError
from cufrt.paths import write_atomically
lazy from cufrt.compiler.driver.link import link_objects
lazy from cufrt.compiler.host_only import is_host_only
lazy from cufrt.compiler.pipeline import run_pipeline
lazy from cufrt.compiler.targets.nvptx.link import check_architecture
lazy from cufrt.compiler.unit import Unit

Progress = Callable[[str], None]


def _read_hlfir(file: SourceFile) -> str:
    """Runs the front end, which also writes the file's modules."""
    if not file.settings.module_directory.is_dir():
        raise CufrtError(f"{file.settings.module_directory}: no such directory for module files")
    return file.emit_hlfir()


def _create_unit(file: SourceFile, hlfir: str) -> Unit:
    unit = Unit(file.path, hlfir, file.settings, file.get_source_view() if file.is_cuda else None)
    unit.front_end = file.emit_hlfir_with_options
    return unit


def read_unit(file: SourceFile) -> Unit:
    return _create_unit(file, _read_hlfir(file))


def _compile_fortran(file: SourceFile, hlfir: str, output: Path) -> None:
    unit = _create_unit(file, hlfir)
    unit.is_host_only = not file.is_cuda and is_host_only(hlfir, file.settings)
    unit.output = output
    run_pipeline(unit)


def _compile_c(source: Path, output: Path, settings: Settings) -> None:
    flags = [
        settings.optimization_level,
        *settings.flags.preprocessor,
        *link_flags.get_compile_flags(),
    ]
    flags += [flag for flag in settings.flags.compile if flag == "-fopenmp"]
    try:
        run_tool(
            [
                os.environ.get("CC", "cc"),
                "-S" if settings.flags.assembly_only else "-c",
                "-g1",
                "-fPIC",
                *flags,
                "-x",
                "c",
                source.absolute(),
                "-o",
                output,
            ],
            warn=show_warnings,
        )
    except ToolError as error:
        lacks_headers = "cuda_runtime" in error.diagnostics and "No such file" in error.diagnostics
        message = f"{source} does not compile:\n{error.diagnostics}"
        if lacks_headers:
            message += (
                "\nNVIDIA's headers come with cufrt's extra `headers`, or with a CUDA toolkit."
            )
        raise BuildError(message) from None


def compile_sources(
    files: list[SourceFile], settings: Settings, progress: Progress
) -> dict[Path, Path]:
    """Returns the object of each source, which is in the scratch directory."""
    sources = list(
        dict.fromkeys(path for path in settings.flags.inputs if is_fortran(path) or is_c(path))
    )
    suffix = ".s" if settings.flags.assembly_only else ".o"
    objects = {
        source: settings.work_directory / f"{number}{suffix}"
        for number, source in enumerate(sources)
    }
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs: list[Future[None]] = [
            pool.submit(_compile_c, s, objects[s], settings) for s in filter(is_c, sources)
        ]
        if len(files) > 1:
            list(pool.map(SourceFile.get_source_view, files))
        for file in sort_by_dependencies(files):
            jobs.append(pool.submit(_compile_fortran, file, _read_hlfir(file), objects[file.path]))
            if len(sources) > 1:
                progress(f"[{len(jobs)}/{len(sources)}] compiling {file.path}")
        for job in jobs:
            job.result()
    return objects


def _reject_input_as_output(output: Path, settings: Settings) -> None:
    if any(output.exists() and output.samefile(source) for source in settings.flags.inputs):
        raise CufrtError(f"{output} is one of the inputs: choose another output")


def _install_output(built_file: Path, output: Path, settings: Settings) -> None:
    _reject_input_as_output(output, settings)
    try:
        if output.is_file():
            output.unlink()  # the old executable may be running
        shutil.copyfile(built_file, output)
        if output.is_file():
            shutil.copymode(built_file, output)
    except OSError as error:
        raise CufrtError(f"cannot write {output}: {error.strerror}") from None


def _check_inputs(flags: Flags) -> None:
    for path in flags.inputs:
        if is_ir(path):
            raise CufrtError(f"{path}: only `cufrt check` takes FIR and HLFIR")
        if path.suffix.lower() in (".cu", ".cpp", ".cc"):
            raise CufrtError(
                f"{path}: cufrt compiles Fortran and C; compile this file to an object first"
            )
    if not flags.links and flags.output and len(flags.inputs) > 1:
        raise CufrtError("-o with -c, -S or -E takes one source")


def _print_or_write(text: str, output: str | None, settings: Settings) -> None:
    if output and output != "-":
        _reject_input_as_output(Path(output), settings)
        write_atomically(output, text.encode(errors="surrogateescape"))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))


def _get_output_path(source: Path, flags: Flags) -> Path:
    suffix = ".s" if flags.assembly_only else ".o"
    return Path(flags.output if flags.output and not flags.rules_only else source.stem + suffix)


def get_main_output(flags: Flags) -> Path:
    if flags.links or not flags.inputs:
        return Path(flags.output or "a.out")
    return _get_output_path(flags.inputs[0], flags)


def _write_make_rules(files: list[SourceFile], settings: Settings) -> None:
    flags, rules = settings.flags, dict[str | None, str]()
    for file in files:
        built_file = _get_output_path(file.path, flags)
        default_path = flags.output if flags.rules_only else str(built_file.with_suffix(".d"))
        rules_path = flags.rules_file or default_path
        rules[rules_path] = rules.get(rules_path, "") + format_make_rules(file, built_file)
    for rules_path, text in rules.items():
        _print_or_write(text, rules_path, settings)


def _compile_and_link(files: list[SourceFile], settings: Settings, progress: Progress) -> None:
    flags = settings.flags
    if settings.for_gpu:
        check_architecture(settings)
    objects = compile_sources(files, settings, progress)
    if flags.links:
        progress("linking")
        link_objects(objects, settings.work_directory / "program", settings)
        _install_output(settings.work_directory / "program", get_main_output(flags), settings)
    else:
        for source, built_file in objects.items():
            _install_output(built_file, _get_output_path(source, flags), settings)


def build_inputs(settings: Settings, progress: Progress = lambda message: None) -> None:
    flags = settings.flags
    if flags.show_version or not flags.inputs:
        print(f"cufrt-fc {cufrt.__version__}, over flang version {settings.toolchain.version}")
        return
    _check_inputs(flags)
    files = [SourceFile(path, settings) for path in dict.fromkeys(flags.inputs) if is_fortran(path)]
    if flags.preprocess_only and not flags.rules_only:
        options = ["-dM"] if flags.lists_macros else []
        text = "".join(file.preprocess_source(*options) for file in files)
        _print_or_write(text, flags.output, settings)
    elif flags.syntax_only:
        for file in sort_by_dependencies(files):
            _read_hlfir(file)
    elif not flags.rules_only:
        _compile_and_link(files, settings, progress)
    if flags.rules_only or flags.writes_rules:
        _write_make_rules(files, settings)

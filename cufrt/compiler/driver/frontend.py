"""Runs flang's prescanner and front end: from a source file to statements, and then to HLFIR."""

import re
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from cufrt.compiler.driver.crashes import find_crashing_statement
from cufrt.compiler.driver.file_kinds import FIXED_FORM
from cufrt.compiler.driver.mpi import add_mpi_directories
from cufrt.compiler.flang.diagnostics import (
    ToolError,
    parse_provenance_files,
    remove_interface_warnings,
    remove_stride_warnings,
    remove_warnings,
    restore_source_excerpts,
)
from cufrt.compiler.flang.hints import find_hints
from cufrt.compiler.flang.module_files import (
    install_module_files,
    is_flang_module_file,
    read_module_file,
)
from cufrt.compiler.flang.toolchain import PRINT_GENERIC, run_tool, show_warnings
from cufrt.compiler.settings import Settings
from cufrt.compiler.source.conditional_lines import activate_conditional_lines
from cufrt.compiler.source.shipped import compile_shipped_modules
from cufrt.compiler.source.statements import Statement
from cufrt.compiler.source.vendor_directives import restore_vendor_directives
from cufrt.compiler.source.view import Source
from cufrt.errors import BuildError
from cufrt.paths import format_display_path
from cufrt.source_lines import read_source_line
lazy from cufrt.compiler.source.rewrites import rewrite_dialect
lazy from cufrt.compiler.source.rewrites.strided_arguments import hide_constant_strides
lazy from cufrt.compiler.source.rewrites.transfer_sources import wrap_converted_arrays


class SourceFile:
    """One Fortran input, and the front end's runs over it."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.settings = path, settings
        flags, options = settings.flags, settings.frontend_options
        self.is_cuda = path.suffix.lower() == ".cuf" or flags.force_cuda or flags.managed_mode
        forms = [option for option in options if option in ("-ffixed-form", "-ffree-form")]
        self.fixed_form = (
            forms[-1] == "-ffixed-form" if forms else path.suffix.lower() in FIXED_FORM
        )
        self._user_directories = settings.get_user_directories(path)
        self._view: Source | None = None

    @cached_property
    def _search_path(self) -> list[Path]:
        toolchain = self.settings.toolchain
        return [
            *add_mpi_directories(self._user_directories, toolchain),
            compile_shipped_modules(toolchain),
        ]

    def find_module_file(self, name: str) -> Path | None:
        """Returns the path of the user's module `name`; None for any other module."""
        paths = (directory / f"{name}.mod" for directory in self._user_directories)
        return next((path for path in paths if path.is_file() and is_flang_module_file(path)), None)

    def _build_flang_command(self) -> list[str | Path]:
        """Spells out what the suffix implies: flang knows only some suffixes, and `-x` overrides
        them."""
        settings, suffix = self.settings, self.path.suffix
        command: list[str | Path] = [settings.toolchain.flang, "-fc1"]
        if suffix.isupper() or suffix == ".fpp" or self.is_cuda:
            command.append("-cpp")
        command += [
            *settings.frontend_options,
            "-ffixed-form" if self.fixed_form else "-ffree-form",
        ]
        command += [f"-I{directory}" for directory in self._search_path]
        return [*command, "-x", "cuda" if self.is_cuda else "f95"]

    def _get_macro_flags(self) -> list[str]:
        return [flag for flag in self.settings.flags.preprocessor if not flag.startswith("-I")]

    @cached_property
    def _input(self) -> Path:
        text = activate_conditional_lines(self.path) if self.is_cuda else None
        if text is None:
            return self.path.absolute()
        copy = Path(tempfile.mkdtemp(dir=self.settings.work_directory), self.path.name)
        copy.write_bytes(text)
        return copy

    def _run_prescanner(self, *options: str) -> str:
        try:
            return run_tool(
                [*self._build_flang_command(), *self._get_macro_flags(), *options, self._input]
            )
        except ToolError as error:
            raise self._explain_error(error) from None

    def preprocess_source(self, *options: str) -> str:
        text = self._run_prescanner("-E", *options)
        return restore_vendor_directives(text) if self.is_cuda else text

    def list_included_files(self) -> list[Path]:
        listed = parse_provenance_files(self._run_prescanner("-fdebug-dump-provenance"))
        return [path for path in listed if not path.samefile(self._input)]

    def get_source_view(self) -> Source:
        """Returns the statements that flang's prescanner produces."""
        if self._view is None:
            text = self._run_prescanner("-E", "-fpreprocess-include-lines")
            restored = restore_vendor_directives(text) if self.is_cuda else text
            self._view = Source(
                self.path,
                restored,
                self.fixed_form,
                lambda name: read_module_file(name, self._search_path),
            )
            self._view.has_restored_lines = restored != text
        return self._view

    def _write_rewritten_source(self, scratch_directory: Path) -> Path:
        copy = scratch_directory / ("rewritten.f" if self.fixed_form else "rewritten.cuf")
        copy.write_text(self.get_source_view().format_text(), errors="surrogateescape")
        return copy

    def _find_statement(self, file: str, line: int) -> Statement | None:
        earlier = (
            s
            for s in reversed(self.get_source_view().statements)
            if s.file == file and s.line <= line
        )
        return next(earlier, None)

    def _is_mpi_call(self, file: str, line: int) -> bool:
        statement = self._find_statement(file, line)
        return statement is not None and statement.get_word(statement.action + 1).startswith("mpi_")

    def _show_warnings(self, text: str) -> None:
        """Drops the warnings about MPI calls: MPI accepts device data, though cufrt's `mpi` module
        has no interfaces that declare it."""
        if self.settings.flags.warns:
            warnings = remove_interface_warnings(remove_stride_warnings(text), self._is_mpi_call)
            show_warnings(restore_source_excerpts(warnings, read_source_line))

    def _run_flang(self, scratch_directory: Path, options: Sequence[str] = ()) -> str:
        command = [*self._build_flang_command(), *options]
        if self.is_cuda and self.get_source_view().is_changed:
            command += [
                "-nocpp",
                "-ffixed-line-length=none",
                self._write_rewritten_source(scratch_directory),
            ]
        else:
            command += [*self._get_macro_flags(), self._input]
        command += [word for option in PRINT_GENERIC for word in ("-mmlir", option)]
        command += ["-emit-hlfir", self.settings.optimization_level, "-o", "-"]
        # A second run would only repeat the warnings of the first.
        return run_tool(
            command, cwd=scratch_directory, warn=None if options else self._show_warnings
        )

    def _run_bbc(self, scratch_directory: Path) -> str:
        """Runs bbc, the only front end with the managed mode, on the prescanned text. It accepts
        few options."""
        toolchain, options = self.settings.toolchain, self.settings.frontend_options
        if unsupported := [option for option in options if option.startswith("-fdefault-")]:
            raise BuildError(f"{unsupported[0]} cannot be combined with -gpu=mem:managed")
        command: list[str | Path] = [
            toolchain.find_tool("bbc"),
            "-emit-hlfir",
            "-fcuda",
            "-gpu=managed",
        ]
        command += [o for o in options if o in ("-fopenmp", "-fopenacc", "-frepack-arrays")]
        if "-frepack-arrays-contiguity=whole" not in options:
            command.append("-frepack-arrays-continuity-whole=false")
        if self.fixed_form:
            command.append("-ffixed-form")
        command += [word for directory in self._search_path for word in ("-I", directory)]
        command += ["-J", toolchain.intrinsic_modules, "--mlir-print-debuginfo"]
        command += [self._write_rewritten_source(scratch_directory), "-o", "-"]
        hlfir = run_tool(command, cwd=scratch_directory, warn=self._show_warnings)
        return toolchain.run_fir_opt(hlfir, [])

    def _explain_error(self, error: ToolError) -> BuildError:
        diagnostics = restore_source_excerpts(remove_warnings(error.diagnostics), read_source_line)
        diagnostics = re.sub(r"\S*/rewritten\.(?:f|cuf)\b", lambda _: str(self.path), diagnostics)
        version = self.settings.toolchain.version
        crash = f"{error}, and named no line: this is a bug in flang {version}"
        message = f"{self.path} does not compile:\n{diagnostics or crash}"
        return BuildError("\n".join([message, *find_hints(error, self.is_cuda)]))

    def _is_crashing(self) -> bool:
        try:
            self._run_flang(Path(tempfile.mkdtemp(dir=self.settings.work_directory)), ["-w"])
        except ToolError as error:
            return error.is_unexplained_crash
        return False

    def _explain_crash(self, error: ToolError) -> BuildError:
        statement = (
            find_crashing_statement(self.get_source_view(), self._is_crashing)
            if self.is_cuda
            else None
        )
        if not statement:
            return self._explain_error(error)
        return BuildError(
            f"{format_display_path(statement.file)}:{statement.line}: flang "
            f"{self.settings.toolchain.version} crashes on this statement. If it computes with "
            "device data on the host, assign that data to a host variable first."
        )

    def _rewrite_rejected_code(self, error: ToolError) -> bool:
        """Rewrites the statements that `error` rejects. Returns whether to run flang again."""
        source = self.get_source_view()
        rejected = [self._find_statement(*location) for location in error.find_rejected_strides()]
        lines = {(statement.file, statement.line) for statement in rejected if statement}
        changes = [
            hide_constant_strides(source, statement)
            for statement in source.statements
            if (statement.file, statement.line) in lines
        ]
        return any([*changes, error.has_rejected_transfer() and wrap_converted_arrays(source)])

    def _run_front_end(self, scratch_directory: Path) -> str:
        run = self._run_bbc if self.settings.flags.managed_mode else self._run_flang
        # Errors of the lowering appear only after those of the semantic analysis are fixed.
        for _ in range(2 if self.is_cuda else 0):
            try:
                return run(scratch_directory)
            except ToolError as error:
                if not self._rewrite_rejected_code(error):
                    raise
        return run(scratch_directory)

    def emit_hlfir(self) -> str:
        """Returns the source's HLFIR, and installs the module files that it defines."""
        if self.is_cuda:
            rewrite_dialect(self.get_source_view())
            for statement, message in self.get_source_view().warnings:
                self.settings.print_warning(statement.file, statement.line, message)
        scratch_directory = Path(
            tempfile.mkdtemp(dir=self.settings.work_directory)
        )  # flang writes module files here
        try:
            text = self._run_front_end(scratch_directory)
        except ToolError as error:
            explain = self._explain_crash if error.is_unexplained_crash else self._explain_error
            raise explain(error) from None
        install_module_files(scratch_directory, self.settings.module_directory)
        return text

    def emit_hlfir_with_options(self, options: Sequence[str]) -> str:
        """Repeats `emit_hlfir` with additional `options`, and installs no module files."""
        try:
            return self._run_flang(
                Path(tempfile.mkdtemp(dir=self.settings.work_directory)), options
            )
        except ToolError as error:
            raise self._explain_error(error) from None

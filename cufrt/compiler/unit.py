"""The state of one file in the pipeline."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property
from pathlib import Path

from cufrt.compiler.flang import names
from cufrt.compiler.flang.diagnostics import ToolError
from cufrt.compiler.flang.failures import explain_failure
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.syntax import Location
from cufrt.compiler.settings import Settings
lazy from cufrt.compiler.offload.by_value import ParameterPlan
lazy from cufrt.compiler.offload.procedures import DeviceCode
lazy from cufrt.compiler.placement.sites import SiteTable
lazy from cufrt.compiler.source.view import Source
lazy from cufrt.compiler.targets.nvptx.target import NvptxTarget
lazy from cufrt.compiler.targets.sim.target import SimTarget
lazy from cufrt.compiler.targets.target import Target


class Unit:
    def __init__(
        self, path: Path, text: str, settings: Settings, source: Source | None = None
    ) -> None:
        """`source` is given for CUDA Fortran."""
        self.path, self.settings, self.source = path, settings, source
        self.host = Module(text)
        self._input_text = text
        self.parameter_plans: dict[str, ParameterPlan] = {}
        self.front_end: Callable[[list[str]], str] | None = None
        """Emits the source's HLFIR again, with additional options."""
        self.has_openmp_image = False
        self.is_ir_input = False
        self.is_host_only = False
        """True if the file has no device code, device data or offloading directives."""
        self.flang_declares_device_globals = True
        self.pending_passes: list[str] = []
        """The queue of flang's passes, so that consecutive ones share one process."""
        self.device_objects: Future[list[Path]] | None = None
        self.output = Path()
        self._saved_stages = 0

    @cached_property
    def table(self) -> SiteTable:
        return SiteTable(f"{self.settings.policy.name}{self._input_text}")

    @cached_property
    def device(self) -> DeviceCode:
        """Empty until the step `extract-device-code` replaces it."""
        return DeviceCode(self.host.create_empty_copy(), {})

    @cached_property
    def target(self) -> Target:
        if self.settings.for_gpu:
            return NvptxTarget(self.settings, self.table.unit)
        return SimTarget(self.settings, self.table.unit)

    def print_warning(self, location: Location, message: str) -> None:
        self.settings.print_warning(location.file, location.line, message)

    def get_dummy_attributes(self, module: str, procedure: str) -> list[set[str]] | None:
        dummies = self.source.find_dummies(module, procedure) if self.source else None
        return None if dummies is None else [dummy.attributes for dummy in dummies]

    def get_component_attributes(self, record: str, component: str) -> set[str]:
        """Looks the component up in the source, since FIR's types do not carry its CUDA
        attribute."""
        module, name = names.get_module_name(record), names.get_source_name(record)
        found = (
            self.source.find_declared_component(module, name, component) if self.source else None
        )
        return found.attributes if found else set()

    def run_tool_on_module(self, module: Module, tool: Callable[[str], str]) -> str:
        """Runs `tool` on the text of `module`. With -save-temps, writes a numbered copy of that
        text."""
        text = module.format_text()
        if self.settings.flags.save_temps:
            self._saved_stages += 1
            Path(f"{self.path.stem}.{self._saved_stages}.mlir").write_text(text)
        try:
            return tool(text)
        except ToolError as error:
            raise explain_failure(str(self.path), text, tool, error) from None

    def run_passes(self, module: Module, passes: list[str]) -> Module:
        toolchain = self.settings.toolchain
        return Module(
            self.run_tool_on_module(module, lambda text: toolchain.run_fir_opt(text, passes))
        )

    def run_pending_passes(self) -> None:
        if self.pending_passes:
            passes, self.pending_passes = self.pending_passes, []
            before, self.host = self.host, self.run_passes(self.host, passes)
            if not self.settings.apply:  # a build's device code may reference `before`
                before.root.break_reference_cycles()

"""The parsed command line of the compiler."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Flags:
    inputs: list[Path] = field(default_factory=list)
    """Sources, objects and libraries."""
    link_order: list[Path | str] = field(default_factory=list)
    """The inputs and the linker's flags, in command-line order."""
    compile: list[str] = field(default_factory=list)
    preprocessor: list[str] = field(default_factory=list)
    output: str | None = None
    module_directory: str | None = None
    optimization: str | None = None
    fast: bool = False
    force_cuda: bool = False
    managed_mode: bool = False
    save_temps: bool = False
    verbose: bool = False
    show_version: bool = False
    compile_only: bool = False
    assembly_only: bool = False
    preprocess_only: bool = False
    lists_macros: bool = False
    syntax_only: bool = False
    rules_only: bool = False
    writes_rules: bool = False
    phony_rules: bool = False
    rules_file: str | None = None
    rule_target: str | None = None

    @property
    def links(self) -> bool:
        stops = (self.compile_only, self.assembly_only, self.preprocess_only, self.syntax_only)
        return not any(stops) and not self.rules_only

    @property
    def optimizes(self) -> bool:
        return self.optimization not in (None, "-O0")

    @property
    def warns(self) -> bool:
        """False under -w, despite which flang still gives some of its CUDA warnings."""
        return "-w" not in self.compile

    @property
    def stack_arrays(self) -> bool:
        is_requested = self.optimization == "-Ofast" or "-fstack-arrays" in self.compile
        return is_requested and "-fno-stack-arrays" not in self.compile

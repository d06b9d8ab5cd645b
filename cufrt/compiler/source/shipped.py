"""The Fortran modules that cufrt ships. They hold interfaces only, and are compiled on first use,
because a module file belongs to one flang and installing cufrt needs none."""

from functools import cache
from pathlib import Path

lazy from jinja2 import Template

from cufrt._core import lib
from cufrt.compiler.flang.toolchain import Toolchain
from cufrt.compiler.module_cache import get_cached_directory

SOURCES = Path(__file__).with_name("modules")
_CONSTANT_PREFIX = "CUDA_VALUE_"
CUDA_CONSTANTS: dict[str, int] = {
    name.removeprefix(_CONSTANT_PREFIX): getattr(lib, name)
    for name in dir(lib)
    if name.startswith(_CONSTANT_PREFIX)
}


@cache
def compile_shipped_modules(toolchain: Toolchain) -> Path:
    templates = {path.name: path.read_text() for path in sorted(SOURCES.iterdir())}

    def compile_into(directory: Path) -> None:
        for name, template in templates.items():
            source = directory / name.removesuffix(".j2")
            parsed = Template(template, trim_blocks=True, lstrip_blocks=True)
            source.write_text(parsed.render(constants=CUDA_CONSTANTS))
            toolchain.check_syntax(source)

    return get_cached_directory("modules", f"{toolchain}{templates}{CUDA_CONSTANTS}", compile_into)

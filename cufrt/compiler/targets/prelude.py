"""Reads a target's prelude, in which `${NAME}` stands for a number of the core's headers."""

from collections.abc import Mapping
from pathlib import Path
from string import Template

from cufrt._core import lib


def read_prelude(path: Path, extra_values: Mapping[str, object] | None = None) -> str:
    template, overrides = Template(path.read_text()), extra_values or {}
    names = template.get_identifiers()
    return template.substitute(
        {n: overrides[n] if n in overrides else getattr(lib, n) for n in names}
    )

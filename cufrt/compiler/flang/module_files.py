"""Fixes the module files that flang 22 writes and then cannot read.

flang writes a component's CUDA attribute as an ATTRIBUTES statement inside the type, where its own
parser crashes on it. The attribute is moved into the declaration, and the checksums are recomputed.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from cufrt.paths import write_atomically

_TYPE = re.compile(r"(?ms)^type(?:,[^\n]*?)?::.*?^end type$")
_COMPONENT = re.compile(r"(?m)^([^\n]*?)::([^\n]*)\nattributes\((\w+)\) \w+$")
_OPENACC_DECLARE = re.compile(r"(?m)^!\$acc declare \w+\((?:\w+: *)?(\w+)\)$")
_HEADER = "\ufeff!mod$ v1 sum:"


def _compute_checksum(body: str) -> str:
    """Returns the FNV-1a hash of `body`, as flang computes it."""
    value = 0xCBF29CE484222325
    for byte in body.encode(errors="surrogateescape"):
        value = (value ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
    return f"{value:016x}"


def _fix_component_attributes(texts: dict[str, str]) -> None:
    """Edits `texts` in place, until no new checksum changes the text of a dependent module."""
    pending = {
        name: _TYPE.sub(lambda type_: _COMPONENT.sub(r"\1,\3::\2", type_[0]), text)
        for name, text in texts.items()
    }
    while changed := next((name for name in texts if pending[name] != texts[name]), None):
        header, _, body = pending[changed].partition("\n")
        old, new = header.removeprefix(_HEADER), _compute_checksum(body)
        texts[changed] = pending[changed] = f"{_HEADER}{new}\n{body}"
        pending = {
            name: text.replace(f"!need$ {old} ", f"!need$ {new} ") for name, text in pending.items()
        }


def install_module_files(scratch_directory: Path, directory: Path) -> None:
    """As with flang, an unchanged file keeps its timestamp, so make does not rebuild its users."""
    texts = {
        path.name: path.read_text("utf-8", "surrogateescape")
        for path in scratch_directory.glob("*.mod")
    }
    _fix_component_attributes(texts)
    for name, text in texts.items():
        content, target = text.encode(errors="surrogateescape"), directory / name
        if not target.is_file() or target.read_bytes() != content:
            write_atomically(target, content)


def is_flang_module_file(module_file: Path) -> bool:
    return module_file.read_bytes().startswith(_HEADER.encode())


def _read_first_module_file(name: str, directories: Sequence[Path]) -> str | None:
    for directory in directories:
        path = directory / f"{name}.mod"
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
        if text.startswith(_HEADER):
            return text
    return None


def read_module_file(name: str, directories: Sequence[Path]) -> str | None:
    """Returns the Fortran text of the first module file for `name` in `directories`."""
    text = _read_first_module_file(name, directories)
    return text and "\n".join(line for line in text.split("\n")[1:] if not line.startswith("!"))


def read_openacc_variables(name: str, directories: Sequence[Path]) -> set[str]:
    """Returns the variables of the module `name` that an OpenACC DECLARE directive lists."""
    specification = (_read_first_module_file(name, directories) or "").partition("\ncontains\n")[0]
    return set(_OPENACC_DECLARE.findall(specification))

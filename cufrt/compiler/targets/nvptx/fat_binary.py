"""NVIDIA's container for device code. The core's build uses it too, so it imports none of cufrt."""

import re
import struct

WRAPPER_MAGIC = 0x466243B1
MAX_CUBIN_ARCHITECTURE = 90
"""A cubin for a later architecture has further headers, which only NVIDIA's `fatbinary` writes."""

_CONTAINER_MAGIC = 0xBA55ED50
_PTX, _CUBIN = 1, 2
_IS_64_BIT_LINUX, _IS_ARCHITECTURE_SPECIFIC = 0x11, 0x100000
_ENTRY = struct.Struct("<HHIQIIHHIIIQQQ")
_ELF_ABI_VERSION_OFFSET = 8


def get_architecture(target: str) -> int:
    """Returns 90 for `sm_90` and for `sm_90a`."""
    return int(target.removeprefix("sm_").rstrip("af"))


def _pack_entry(
    kind: int, content: bytes, version: tuple[int, int], target: str, options: bytes = b""
) -> bytes:
    content += b"\0" * (-len(content) % 8)
    flags = _IS_64_BIT_LINUX | (_IS_ARCHITECTURE_SPECIFIC if target.endswith("a") else 0)
    sizes = _ENTRY.size + len(options), len(content), 0, _ENTRY.size if options else 0
    major, minor = version
    header = _ENTRY.pack(
        kind, 0x101, *sizes, minor, major, get_architecture(target), 0, 0, flags, 0, 0
    )
    return header + options + content


def pack_fat_binary(ptx: str, target: str, cubin: bytes = b"") -> bytes:
    """Returns an uncompressed container. The driver compiles `ptx` unless it can run `cubin`."""
    version = re.search(r"(?m)^\.version (\d+)\.(\d+)", ptx)
    assert version
    entries = b""
    if cubin:
        entries += _pack_entry(_CUBIN, cubin, (1, cubin[_ELF_ABI_VERSION_OFFSET]), target)
    no_options = struct.pack("<IIQ", _ENTRY.size + 8, 0, 0)
    entries += _pack_entry(
        _PTX, ptx.encode() + b"\0", (int(version[1]), int(version[2])), target, no_options
    )
    return struct.pack("<IHHQ", _CONTAINER_MAGIC, 1, 16, len(entries)) + entries

"""Writes the C source of the cffi binding, from the headers that the core itself is built with."""

import re
import sys
from pathlib import Path

from cffi import FFI

SOURCES = Path(__file__).parents[2]
HEADERS = [
    "interface/numbers.h",
    "interface/descriptor_layout.h",
    "interface/options.h",
    "interface/cuda_constants.h",
    "interface/ledger_format.h",
    "interface/error_messages.h",
    "interface/clauses.h",
    "include/cufrt.h",
    "interface/embed.h",
]


def expand_table(use: re.Match[str]) -> str:
    """Returns the enumerators that a header makes by including a `.def` file."""
    names = re.findall(r"(?m)^\w+\((\w+),", (SOURCES / use["file"]).read_text())
    return "".join(f"{use['prefix']}{name} = ..., " for name in names)


def read_declarations(header: str) -> str:
    """Returns `header` as cffi can parse it. The C compiler fills in each `...`."""
    text = (SOURCES / header).read_text()
    table_use = r'#define .* (?P<prefix>\w+)##name.*\n#include "(?P<file>.*\.def)"'
    text = re.sub(r"offsetof\(.*\)", "...", re.sub(table_use, expand_table, text))
    return re.sub(r"(?s)#ifdef __cplusplus.*?#endif|(?m:^#[^\n]*)", "", text)


ffi = FFI()
ffi.cdef("\n".join(map(read_declarations, HEADERS)))
ffi.set_source("cufrt._core", "\n".join(f'#include "{header}"' for header in HEADERS))
ffi.emit_c_code(sys.argv[1])

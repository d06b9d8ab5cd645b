"""Writes the C source that embeds kernels.ptx in the core, as CUDA's registration takes it."""

import runpy
import sys
from pathlib import Path

DIRECTORY = Path(__file__).parent
FAT_BINARY = runpy.run_path(
    str(DIRECTORY.parents[2] / "cufrt" / "compiler" / "targets" / "nvptx" / "fat_binary.py")
)

image = FAT_BINARY["pack_fat_binary"]((DIRECTORY / "kernels.ptx").read_text(), "sm_52")
Path(sys.argv[1]).write_text(
    f"static _Alignas(8) const unsigned char image[] = {{{','.join(map(str, image))}}};\n"
    "struct { int magic, version; const void *image, *name; }\n"
    f"cufrt_array_kernel_image = {{{FAT_BINARY['WRAPPER_MAGIC']}, 1, image, 0}};\n"
)

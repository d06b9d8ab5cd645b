"""What target regions need besides flang: LLVM's offload runtime, and its linker."""

from cufrt.compiler.flang.toolchain import Toolchain
from cufrt.compiler.settings import Settings
from cufrt.paths import get_native_directory

TRIPLE = "x86_64-pc-linux-gnu"
"""The triple of the runtime's host plugin, which keeps separate device copies without a GPU."""

_PACKAGES = {
    "lib/libomptarget.so": "liboffload-{}-dev",
    "lib/libomp.so": "libomp-{}-dev",
    "bin/clang-linker-wrapper": "clang-tools-{}",
    "bin/llvm-offload-binary": "llvm-{}",
}
_WRAPPED = (
    "__tgt_target_kernel",
    *(
        f"__tgt_target_data_{action}{form}_mapper"
        for action in ("begin", "end", "update")
        for form in ("", "_nowait")
    ),
)
_RUNTIME_SYMBOL_PREFIXES = ("__tgt_", "omp_target_", "omp_get_mapped_ptr")


def find_missing_packages(toolchain: Toolchain) -> list[str]:
    """Returns the Debian names of the packages that are not installed."""
    root, major = toolchain.flang.parent.parent, toolchain.version.partition(".")[0]
    return [name.format(major) for file, name in _PACKAGES.items() if not (root / file).exists()]


def find_unsupported_reason(settings: Settings) -> str | None:
    """Returns why target constructs cannot be built with `settings`; None if they can."""
    if settings.for_gpu:
        return (
            "OpenMP's target constructs run only on the simulated device: build with --target sim"
        )
    if missing := find_missing_packages(settings.toolchain):
        return (
            "OpenMP's target constructs need LLVM's offload runtime: install it with "
            f"`apt-get install {' '.join(missing)}`"
        )
    return None


def has_regions(object_file: bytes) -> bool:
    return b".llvm.offloading\0" in object_file


def is_runtime_missing(link_errors: str) -> bool:
    """True if a link failed for lack of the offload runtime."""
    return any(
        f"undefined reference to `{symbol}" in link_errors for symbol in _RUNTIME_SYMBOL_PREFIXES
    )


def get_link_flags() -> list[str]:
    directory = get_native_directory() / "lib"
    return [
        "-fopenmp",
        f"-fopenmp-targets={TRIPLE}",
        "-Xoffload-linker",
        str(directory / "libcufrt_openmp_image.a"),
        "-Wl,--should-extract=generic",  # else an archive's regions are left out of the image
        "-Wl,--allow-shlib-undefined,--no-as-needed",
        str(directory / "libcufrt_openmp.so"),
        "-Wl," + ",".join(f"--wrap={symbol}" for symbol in _WRAPPED),
    ]

"""`cufrt config`."""

import shlex
from argparse import ArgumentParser, Namespace

from cufrt.errors import CufrtError
lazy from cufrt.compiler.driver.cmake import generate_toolchain_file
lazy from cufrt.compiler.driver.link_flags import get_compile_flags, get_link_flags

USAGE = "cufrt config [--cflags] [--libs] [--cmake-toolchain]"


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Example: cc program.c $(cufrt config --cflags --libs)"
    parser.add_argument(
        "--cflags",
        action="store_true",
        help="include flags for cufrt.h, cufrt_abi.h and NVIDIA's headers",
    )
    parser.add_argument(
        "--libs", action="store_true", help="link flags; put them after your objects"
    )
    parser.add_argument(
        "--cmake-toolchain", action="store_true", help="the path of a toolchain file for CMake"
    )


def run_command(options: Namespace) -> int:
    has_flag_option = options.cflags or options.libs
    if has_flag_option == options.cmake_toolchain:
        raise CufrtError("give --cflags, --libs or both; or --cmake-toolchain alone")
    if options.cmake_toolchain:
        print(generate_toolchain_file())
        return 0
    print(
        shlex.join(
            (get_compile_flags() if options.cflags else [])
            + (get_link_flags() if options.libs else [])
        )
    )
    return 0

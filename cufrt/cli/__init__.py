"""The `cufrt` command. Each subcommand is a module with `add_arguments` and `run_command`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from cufrt.errors import CufrtError

COMMANDS = {
    "audit": "build and run a program, and report its leaks and errors",
    "check": "compare flang's placements with a policy, without running anything",
    "build": "compile and link; works as FC in a makefile",
    "report": "show, merge, compare and convert saved reports",
    "bench": "time managed against stack descriptors on this machine",
    "config": "print the flags that build your own code against cufrt",
    "doctor": "print which flang, CUDA runtime, device and CuPy were found",
}
_COMMANDS_WITH_FLANG_FLAGS = ("audit", "check", "build", "bench")
_HELP = """usage: cufrt COMMAND [options]

A pooled, audited runtime for flang's CUDA Fortran descriptors.

  cufrt audit program.cuf                   what does flang get wrong here?
  cufrt audit --policy scoped program.cuf   the same program, with those errors fixed

commands:
{commands}

`cufrt COMMAND --help` lists a command's options.
Exit status: 0 clean, 1 errors found, 2 cufrt itself failed.
"""


def _dispatch_command(arguments: list[str]) -> int:
    name = arguments[0] if arguments else ""
    if name == "--version":
        print(f"cufrt {import_module('cufrt').__version__}")
        return 0
    if name not in COMMANDS:
        text = _HELP.format(
            commands="\n".join(f"  {command:8}{summary}" for command, summary in COMMANDS.items())
        )
        if name in ("-h", "--help", "help"):
            print(text, end="")
            return 0
        raise CufrtError(
            f"unknown command '{name}'\n{text}" if name else f"no command given\n{text}"
        )
    command = import_module(f"cufrt.cli.{name}")
    parser = argparse.ArgumentParser(
        f"cufrt {name}", command.USAGE, COMMANDS[name].capitalize() + ".", allow_abbrev=False
    )
    command.add_arguments(parser)
    if name not in _COMMANDS_WITH_FLANG_FLAGS:
        return int(command.run_command(parser.parse_args(arguments[1:])))
    separator_index = arguments.index("--") if "--" in arguments else len(arguments)
    options, inputs = parser.parse_known_args(arguments[1:separator_index])
    options.inputs, options.program_arguments = inputs, arguments[separator_index + 1 :]
    return int(command.run_command(options))


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    try:
        return _dispatch_command(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CufrtError, OSError) as error:
        from cufrt.compiler.flang.diagnostics import escape_control_characters

        # Any message may quote a source, a file's name or a tool.
        print(escape_control_characters(f"cufrt: {error}").rstrip(), file=sys.stderr)
        return 2


def compiler_main() -> int:
    """The entry point of `cufrt-fc`."""
    return main(["build", "--as-cufrt-fc", *sys.argv[1:]])

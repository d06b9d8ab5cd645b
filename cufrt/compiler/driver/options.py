"""Parses a command line into `Flags`, grouped by compilation stage."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from cufrt.compiler.driver import option_table as table
from cufrt.compiler.flags import Flags
from cufrt.errors import CufrtError
from cufrt.paths import require_file

_MAX_RESPONSE_FILE_DEPTH = 20


def _find_action(options: dict[str, table.Action], name: str) -> table.Action | None:
    return next(
        (action for pattern, action in options.items() if re.fullmatch(pattern, name)), None
    )


def _format_option(option: str, value: str | None) -> list[str]:
    if value is None:
        return [option]
    if option in ("-I", "-isystem"):
        return ["-I" + os.path.abspath(value)]
    return [option + value] if option in table.VALUE_MAY_BE_JOINED else [option, value]


def _apply_action(
    flags: Flags, action: table.Action | None, option: str, value: str | None
) -> None:
    match action:
        case table.Unsupported(reason):
            raise CufrtError(f"{option} is not supported: {reason}")
        case table.Alias(options):
            _parse_arguments(flags, options.split())
        case table.HasGpuOptions(options):
            _parse_arguments(flags, options.split())
            items = re.sub(r"^-ta=\w+:?|^-\w+=?", "", option)
            for item in filter(None, items.split(",")):
                _apply_action(
                    flags, _find_action(table.GPU_OPTIONS, item), f"`{item}` in {option}", None
                )
        case table.SetField("optimization"):
            flags.optimization = option
        case table.SetField(name):
            setattr(flags, name, True if value is None else value)
        case table.Forward(stage):
            getattr(flags, stage).extend(_format_option(option, value))
        case None if (option, value) == ("-x", "cuda"):
            flags.force_cuda = True
        case None:
            flags.compile += _format_option(option, value)


def _parse_arguments(flags: Flags, words: Sequence[str]) -> None:
    remaining = iter(words)
    for word in remaining:
        action = _find_action(table.OPTIONS, word) if word.startswith("-") else None
        joined = next((name for name in table.VALUE_MAY_BE_JOINED if word.startswith(name)), None)
        if not word.startswith("-"):
            flags.inputs.append(require_file(word))
            flags.link_order.append(flags.inputs[-1])
        elif word in table.TAKES_VALUE:
            value = next(remaining, None)
            if value is None:
                raise CufrtError(f"{word} needs a value")
            _apply_action(flags, action, word, value)
        elif joined and (action is None or joined.startswith("-M")):
            _apply_action(
                flags, _find_action(table.OPTIONS, joined), joined, word.removeprefix(joined)
            )
        else:
            _apply_action(flags, action, word, None)


def expand_response_files(words: Sequence[str], depth: int = 0) -> Iterator[str]:
    """Replaces each `@file` in `words` with the arguments in that file."""
    for word in words:
        if not word.startswith("@") or Path(word).is_file():
            yield word
            continue
        if depth == _MAX_RESPONSE_FILE_DEPTH:
            raise CufrtError(f"{word}: response files are nested more than {depth} deep")
        text = require_file(word[1:]).read_text("utf-8-sig", "surrogateescape")
        try:
            inner = shlex.split(text)
        except ValueError as error:
            raise CufrtError(f"{word[1:]}: {str(error).lower()}") from None
        yield from expand_response_files(inner, depth + 1)


def parse_flags(arguments: Sequence[str | Path]) -> Flags:
    flags = Flags()
    _parse_arguments(flags, list(expand_response_files(list(map(str, arguments)))))
    if flags.fast and flags.optimization in (None, "-O1"):
        flags.optimization = "-O2"
    if flags.module_directory:
        flags.module_directory = os.path.abspath(flags.module_directory)
    if not flags.inputs and not (flags.show_version or flags.verbose):
        raise CufrtError("no input file was given")
    return flags

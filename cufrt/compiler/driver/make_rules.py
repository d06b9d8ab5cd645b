"""Dependency files: the rules that tell make when to compile a source again."""

import re
from pathlib import Path

from cufrt.compiler.driver.frontend import SourceFile
from cufrt.paths import format_display_path


def _escape_path(path: Path | str) -> str:
    return re.sub(r"[ #\t]", r"\\\g<0>", format_display_path(str(path))).replace("$", "$$")


def format_make_rules(file: SourceFile, object_file: Path) -> str:
    """As with gfortran, the module files that `file` defines are targets in addition to its
    object."""
    flags, view = file.settings.flags, file.get_source_view()
    modules = [
        file.settings.module_directory / f"{name}.mod" for name in sorted(view.defined_modules)
    ]
    targets = flags.rule_target or " ".join(map(_escape_path, [object_file, *modules]))
    needed = [*file.list_included_files(), *map(file.find_module_file, view.needed_modules)]
    prerequisites = [_escape_path(path) for path in needed if path]
    rules = [f"{targets}: " + " \\\n  ".join([_escape_path(file.path), *prerequisites])]
    if flags.phony_rules:
        rules += [f"{path}:" for path in prerequisites]
    return "\n\n".join(rules) + "\n"

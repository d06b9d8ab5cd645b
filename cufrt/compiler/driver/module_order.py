"""Orders sources so that each comes after those whose modules it uses."""

from graphlib import CycleError, TopologicalSorter

from cufrt.compiler.driver.frontend import SourceFile
from cufrt.errors import BuildError


def sort_by_dependencies(files: list[SourceFile]) -> dict[SourceFile, set[SourceFile]]:
    """Maps each file to the files whose modules it uses. The keys are in topological order."""
    if len(files) < 2:
        return {file: set() for file in files}
    definers = {
        name: file for file in reversed(files) for name in file.get_source_view().defined_modules
    }
    needs = {
        file: {definers[name] for name in file.get_source_view().needed_modules if name in definers}
        for file in files
    }
    try:
        return {file: needs[file] for file in TopologicalSorter(needs).static_order()}
    except CycleError as error:
        cycle = " -> ".join(str(file.path) for file in reversed(error.args[1]))
        raise BuildError(f"these files use each other's modules in a cycle: {cycle}") from None

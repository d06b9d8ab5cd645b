"""A pooled, audited runtime for flang's CUDA Fortran descriptors."""

# Names load on first use, so that the command line and the pytest plugin start quickly.
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cufrt.api import *  # noqa: F403
    from cufrt.runtime.scope import Audit

_PROGRAM_NAMES = ("audit_program", "build", "check")


def audit(device: str | None = None) -> "Audit":
    """Returns a context manager that records leaks and errors in `findings`. Audits can nest."""
    from cufrt.runtime.scope import Audit

    return Audit(device)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("cufrt")
    if name == "policy":
        return import_module("cufrt.policy")
    # `from cufrt import _handle` calls this function before it imports the submodule.
    module = (
        None
        if name.startswith("_")
        else import_module("cufrt.programs" if name in _PROGRAM_NAMES else "cufrt.api")
    )
    if module is None or name not in module.__all__:
        raise AttributeError(f"module 'cufrt' has no attribute {name!r}")
    value = globals()[name] = getattr(module, name)
    return value


def __dir__() -> list[str]:
    return ["audit", "policy", *import_module("cufrt.api").__all__]

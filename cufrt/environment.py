"""The `CUFRT_*` environment variables, which `csrc/interface/options.def` defines."""

import os

from cufrt._core import ffi, lib


def get_variable_name(option: int) -> str:
    """Returns the name of the variable for `option`, one of `lib.OPTION_*`."""
    return os.fsdecode(ffi.string(lib.cufrt_options[option].variable))


def get_option(option: int) -> str | None:
    """Returns the value of `option`, one of `lib.OPTION_*`, or else its default."""
    value = lib.cufrt_get_option(option)
    return os.fsdecode(ffi.string(value)) if value else None

"""A replacement `libcudart` that runs the PTX of a program built for a GPU. See README.md."""

import os

from emulator.library import SONAME, get_library_directory


def get_environment(seed: int = 0, forbid_start_before_main: bool = False) -> dict[str, str]:
    """Returns the environment variables that make a program run on the emulator.

    `seed` determines the thread schedule and the poison values in uninitialized memory. With
    `forbid_start_before_main`, starting the CUDA runtime from a constructor is a fatal error.
    """
    directory = get_library_directory()
    search_path = [str(directory), os.environ.get("LD_LIBRARY_PATH")]
    return {
        "CUFRT_DEVICE": "cuda",
        "CUFRT_CUDART": str(directory / SONAME),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, search_path)),
        "EMULATOR_SEED": str(seed),
        "EMULATOR_FORBID_START_BEFORE_MAIN": str(int(forbid_start_before_main)),
    }

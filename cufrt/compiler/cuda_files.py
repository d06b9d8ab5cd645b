"""Finds NVIDIA's headers, libraries and tools, where a build needs them."""

import os
import sys
from pathlib import Path


def find_cuda_file(relative: str) -> Path | None:
    """Searches NVIDIA's wheels, then a CUDA toolkit, for the path `relative`."""
    wheels = ("cu13", "cuda_runtime", "cuda_nvcc")
    roots = [Path(entry, "nvidia", wheel) for entry in sys.path for wheel in wheels]
    roots += [Path(os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    return next(
        (
            root / relative
            for root in [*roots, Path("/usr/local/cuda")]
            if (root / relative).exists()
        ),
        None,
    )

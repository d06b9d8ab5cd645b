"""The public names of the `cufrt` package."""

from cufrt.auditing.run import Run
from cufrt.errors import BuildError, CufrtError, DeviceError, MisuseError
from cufrt.programs import audit_program, build, check
from cufrt.report.model import Finding, Placement, Report
from cufrt.report.views.json_file import load_report, save_report
from cufrt.runtime.arrays import Array, array, cupy_allocator, empty
from cufrt.runtime.binding import synchronize
from cufrt.runtime.descriptors import (
    Descriptor,
    DescriptorBatch,
    alloc_descriptor,
    describe,
    free_descriptor,
    start,
    unallocated,
)
from cufrt.runtime.launching import check_launch, launch
from cufrt.runtime.layout import Dimension, Fields
from cufrt.runtime.probing import Probe, assert_space, probe
from cufrt.runtime.scope import Audit, Counters, SiteUsage, Snapshot, counters, snapshot
from cufrt.runtime.views import DescriptorView

__all__ = [
    "Array", "Audit", "BuildError", "Counters", "CufrtError", "Descriptor", "DescriptorBatch",
    "DescriptorView", "DeviceError", "Dimension", "Fields", "Finding", "MisuseError", "Placement",
    "Probe", "Report", "Run", "SiteUsage", "Snapshot", "alloc_descriptor", "array", "assert_space",
    "audit_program", "build", "check", "check_launch", "counters", "cupy_allocator", "describe",
    "empty", "free_descriptor", "launch", "load_report", "probe", "save_report", "snapshot",
    "start", "synchronize", "unallocated",
]  # fmt: skip

"""Every kind of finding, most severe first, with the change to the program that fixes it."""

from collections.abc import Iterable

from cufrt.report.model import Finding

REMEDIES = {
    "kernel-crash": "Check the kernel's array bounds and its pointers.",
    "interface-mismatch": (
        "Make the interface match the kernel's definition, or USE the kernel's module."
    ),
    "stale-data": "Free the data only after its last use, or point at the new data first.",
    "stale-descriptor": "Use a descriptor only while it is live. Allocate or associate a module "
    "variable under its own name, so that flang updates its device copy.",
    "stale-mapping": "End the mapping before the storage is freed or its procedure returns.",
    "not-present": "Map all of the data before this line, or ask only for the part that is mapped.",
    "double-free": "Free it once, in the code that owns it.",
    "invalid-free": "Free memory with the call that matches its allocation.",
    "out-of-bounds": "Keep the subscripts, the section or the count within the array.",
    "uninitialized-read": "Initialise the data before the kernel uses it.",
    "data-race": (
        "Put a barrier between the two accesses, make them atomic, or give each thread "
        "its own element."
    ),
    "missing-sync": "Order the two: wait for the queued work, or put both on one stream.",
    "host-descriptor": "A GPU cannot read host memory: put the descriptor in managed memory.",
    "host-data": "Give the array the device, managed or pinned attribute, or pass its device copy.",
    "host-access": "Copy the data to the host first, or make it managed.",
    # Listed after the errors that may have caused the crash.
    "host-crash": "Check the subscripts and the pointers that this line uses.",
    "barrier-divergence": "Move the barrier out of the branch, so that all threads reach "
    "the same one.",
    "placement-mismatch": "The memory is not in the expected space: check how it was allocated.",
    "leak": "Free each descriptor after its last use.",
    "data-leak": "Deallocate the data before its last pointer goes out of scope or is reassigned.",
    "data-growth": "Free each allocation, or return it to its pool, once its step is over.",
    "handle-leak": "Destroy each stream and event after its last use, or create them once.",
    "device-repack": "Declare the dummy CONTIGUOUS, or build without -frepack-arrays.",
    "unmapped-pointer": "If the region needs the pointer's target, name the component in a map "
    "clause. If not, leave the component out of the region and of its mapper.",
    "component-placement": "Declare the component managed.",
    "needless-managed": "Pass the array to an explicit-shape dummy, which needs no descriptor.",
    "launch-error": "The kernel did not run. Fix the launch's configuration, and check "
    "cudaGetLastError() after it.",
    "array-placement": "Build with `--place-arrays` to apply the rule.",
}
WORKAROUNDS = {
    "invalid-free": "Allocate and free the data through an ALLOCATABLE variable.",
    "host-descriptor": "Give the kernel an explicit-shape dummy, which needs no descriptor.",
    "host-data": "Declare a repacked dummy CONTIGUOUS, or a component managed.",
    "host-access": REMEDIES["device-repack"],
    "leak": REMEDIES["needless-managed"],
    "data-leak": "Return the array through a subroutine's argument, not as a function's result.",
    **{
        kind: REMEDIES[kind]
        for kind in ("device-repack", "unmapped-pointer", "component-placement", "needless-managed")
    },
}
"""The kinds that a policy can fix if flang is to blame, each with a workaround that needs none."""
_KIND_PRIORITIES = {kind: position for position, kind in enumerate(REMEDIES)}


def sort_by_severity(findings: Iterable[Finding]) -> list[Finding]:
    def get_sort_key(finding: Finding) -> tuple[bool, int, int, str, int]:
        return (
            finding.severity != "error",
            _KIND_PRIORITIES.get(finding.kind, len(_KIND_PRIORITIES)),
            -finding.count,
            finding.file,
            finding.line,
        )

    return sorted(findings, key=get_sort_key)

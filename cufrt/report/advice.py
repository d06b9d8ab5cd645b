"""Selects the suggested fix for a finding from its blame and the policy in use."""

from cufrt.report.kinds import REMEDIES, WORKAROUNDS
from cufrt.report.model import Finding, Report

_FIXING_POLICIES = {"scoped", "by-value"}
"""The policies that fix every flang error that a policy can fix."""


def _get_compiler_advice(kind: str, report: Report) -> str:
    active_policies = set(report.policy.split(", "))
    other_policies = sorted(active_policies - _FIXING_POLICIES)
    if not other_policies and report.ran:
        return f"No policy fixes this here. {WORKAROUNDS[kind]}"
    if not other_policies:
        return "Build with `cufrt build`, which applies the decision of this policy."
    if active_policies & _FIXING_POLICIES:
        return (
            f"Build the files that have the policy `{other_policies[0]}` as the others are built."
        )
    if not report.policy:
        return "Build the Fortran with `cufrt build --policy scoped`, which fixes this."
    return "Build with `--policy scoped`, which fixes this."


def get_advice(finding: Finding, report: Report) -> str:
    """Returns the suggested fix for `finding`.

    A policy is never suggested for an error of the program, which it could only hide.
    """
    if finding.kind not in WORKAROUNDS or finding.blame == "program":
        return REMEDIES.get(finding.kind, "")
    if finding.blame == "compiler":
        return _get_compiler_advice(finding.kind, report)
    # Older reports have no `blame` field.
    return (
        f"{REMEDIES[finding.kind]} If flang is to blame: "
        f"{_get_compiler_advice(finding.kind, report)}"
    )

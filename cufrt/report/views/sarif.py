"""A report's findings as SARIF 2.1.0, which editors and code-scanning services read."""

import hashlib
import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cufrt
from cufrt.paths import write_atomically
from cufrt.report.advice import get_advice
from cufrt.report.gating import get_stable_key
from cufrt.report.model import Finding, Frame, Report
from cufrt.report.views import formatting

Node = dict[str, Any]

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# In a message, SARIF reads braces as placeholders and square brackets as links.
_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]"})


def _omit_empty(**fields: Any) -> Node:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def _make_message(text: str) -> Node:
    return {"text": text.translate(_ESCAPES)}


def _make_uri(file: str) -> str:
    # A name that is not UTF-8 contains surrogates, which encode its bytes.
    try:
        path = quote(os.fsencode(file))
    except UnicodeError:
        path = quote(file, errors="replace")
    return f"file://{path}" if os.path.isabs(file) else path


def _make_location(file: str, line: int, source: str = "") -> Node:
    if not file:
        return {}
    region = _omit_empty(startLine=line, snippet=_omit_empty(text=source))
    return {
        "physicalLocation": _omit_empty(
            artifactLocation={"uri": _make_uri(file)}, region=region if line > 0 else None
        )
    }


def _make_stack(title: str, file: str, line: int, callers: Sequence[Frame]) -> Node:
    locations = [_make_location(file, line)]
    for frame in callers:
        function = [{"name": frame.function}] if frame.function else None
        locations.append(
            _make_location(frame.file, frame.line) | _omit_empty(logicalLocations=function)
        )
    return {
        "message": _make_message(title),
        "frames": [{"location": location} for location in locations],
    }


def _make_stacks(finding: Finding) -> list[Node]:
    chains = [
        (finding.kind, finding.file, finding.line, finding.stack),
        *((site.role, site.file, site.line, site.stack) for site in finding.sites),
    ]
    return [_make_stack(*chain) for chain in chains if chain[-1]]


def _format_result_text(finding: Finding, report: Report) -> str:
    """Returns the message with the thread, blame and fix, since many viewers show nothing else."""
    clauses = [finding.message or finding.kind, formatting.format_thread(finding)]
    sentences = [
        "; ".join(filter(None, clauses + formatting.format_remarks(finding, report))) + "."
    ]
    if finding.blame:
        sentences.append(f"Blame: the {finding.blame}.")
    return " ".join([*sentences, get_advice(finding, report)]).strip()


def _make_result(finding: Finding, report: Report) -> Node:
    callers = [frame.function for frame in finding.stack]
    fingerprint = hashlib.sha256(
        json.dumps([*get_stable_key(finding), *callers]).encode()
    ).hexdigest()
    location = _make_location(finding.file, finding.line, finding.source)
    return _omit_empty(
        ruleId=finding.kind,
        level=finding.severity,
        message=_make_message(_format_result_text(finding, report)),
        locations=[location] if location else None,
        relatedLocations=[
            {
                "id": index,
                "message": _make_message(f"{site.role} here"),
                **_make_location(site.file, site.line, site.source),
            }
            for index, site in enumerate(finding.sites)
        ],
        stacks=_make_stacks(finding),
        occurrenceCount=max(finding.count, 1),
        partialFingerprints={"cufrtFinding/v1": fingerprint},
        properties=_omit_empty(
            blame=finding.blame,
            name=finding.name,
            kernel=finding.kernel,
            bytes=finding.bytes,
            thread=finding.thread and vars(finding.thread),
        ),
    )


def _make_results(report: Report) -> list[Node]:
    """Returns a result for each finding of `report`.

    Findings in the baseline are marked as suppressed too, because they do not fail a build either.
    """
    groups = (
        (report.findings, None),
        (report.known, "The baseline has it."),
        (report.suppressed, "A suppression names it."),
    )
    return [
        _make_result(finding, report)
        | {"suppressions": [{"kind": "external", "justification": reason}] if reason else []}
        for findings, reason in groups
        for finding in findings
    ]


def _make_invocation(report: Report) -> Node:
    """Returns the invocation object.

    A run that ended early was not fully audited, so it is unsuccessful whatever its findings are.
    """
    return _omit_empty(
        executionSuccessful=not (report.status or report.unfinished),
        commandLine=shlex.join(report.command),
        exitCode=report.exit_status,
        toolExecutionNotifications=[
            {"level": "warning", "message": _make_message(note)} for note in report.notes
        ],
    )


def save_sarif(report: Report, path: str | Path) -> None:
    kinds = dict.fromkeys(finding.kind for finding in report.all_findings)
    rules = [{"id": kind, "shortDescription": _make_message(kind)} for kind in kinds]
    run = {
        "tool": {"driver": {"name": "cufrt", "version": cufrt.__version__, "rules": rules}},
        "invocations": [_make_invocation(report)],
        "results": _make_results(report),
        "properties": _omit_empty(device=report.device, policy=report.policy, flang=report.flang),
    }
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    write_atomically(path, json.dumps(log, indent=1) + "\n")

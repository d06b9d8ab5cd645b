"""Adds source text to findings, so that a saved report is self-contained."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from cufrt.report.model import Finding
from cufrt.source_lines import read_lines, read_source_line


def attach_sources(findings: Iterable[Finding]) -> None:
    get_lines = cache(read_lines)
    for finding in findings:
        finding.source = read_source_line(finding.file, finding.line, get_lines)
        finding.sites = [
            replace(site, source=read_source_line(site.file, site.line, get_lines))
            for site in finding.sites
        ]

"""Saves and loads a report as JSON, the only format that cufrt reads back."""

import json
from pathlib import Path

import msgspec

from cufrt.errors import CufrtError
from cufrt.paths import require_file, write_atomically
from cufrt.report.model import FORMAT, Report

MAX_REPORT_BYTES = 1 << 30


def save_report(report: Report, path: str | Path) -> None:
    fields = {
        name: value for name, value in vars(report).items() if value is not None or name == "device"
    }
    write_atomically(path, json.dumps(fields, default=vars, indent=1) + "\n")


def _parse_bounded_int(digits: str) -> int:
    if len(digits) > 30:
        raise ValueError(f"an integer has {len(digits)} digits; the limit is 30")
    return int(digits)


def load_report(path: str | Path) -> Report:
    try:
        if require_file(path).stat().st_size > MAX_REPORT_BYTES:
            raise CufrtError(
                f"{path} is larger than {MAX_REPORT_BYTES >> 30} GiB, the limit for a cufrt report"
            )
        content = json.loads(Path(path).read_bytes(), parse_int=_parse_bounded_int)
    except OSError as error:
        raise CufrtError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise CufrtError(
            f"{path} is not a cufrt report, or is truncated: it is not valid JSON ({error})"
        ) from None
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is int and version > FORMAT:
        raise CufrtError(
            f"{path} has format {version}, from a newer cufrt; this one reads format {FORMAT}"
        )
    if version != FORMAT or "findings" not in content:
        raise CufrtError(f"{path} is not a cufrt report: it lacks `format` or `findings`")
    try:
        return msgspec.convert(content, Report)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise CufrtError(f"{path} is a corrupt cufrt report: {error}") from None

"""The bytes that each OpenACC and OpenMP directive moved."""

from cufrt._core import lib
from cufrt.ledger.reader import Ledger
from cufrt.ledger.sites import SiteTable
from cufrt.report.model import Directive


def collect_directives(ledger: Ledger, site_table: SiteTable) -> list[Directive]:
    """Returns transfer totals by source line. Several sites of `ledger` may share one line."""
    site_table.symbolise_sites(record.site for record in ledger.directives)
    by_line: dict[tuple[str, int], Directive] = {}
    for record in ledger.directives:
        location = site_table[record.site]
        directive = by_line.setdefault(
            (location.file, location.line),
            Directive(
                location.file,
                location.line,
                "openmp" if record.model == lib.MODEL_OPENMP else "openacc",
            ),
        )
        directive.executions += record.executions
        directive.bytes_to_device += record.bytes_to_device
        directive.bytes_to_host += record.bytes_to_host
    return list(by_line.values())

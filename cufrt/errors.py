"""The exceptions that cufrt raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cufrt.report.model import Finding


class CufrtError(Exception):
    """cufrt itself failed. The command line prints the message and exits with status 2."""


class BuildError(CufrtError):
    """A program could not be compiled or linked."""


class UnsupportedError(BuildError):
    """The source contains a construct that cufrt cannot lower."""

    def __init__(self, where: object, what: str) -> None:
        super().__init__(f"{where}: {what}")


class DeviceError(CufrtError):
    """A call to CUDA, or to the simulated device, failed."""


class MisuseError(CufrtError):
    """A call was rejected before execution, because it would have caused `finding`."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(str(finding))
        self.finding = finding

"""What the compiler needs of a target."""

from abc import ABC, abstractmethod
from pathlib import Path

from cufrt.compiler.flang.builder import FirBuilder, LlvmBuilder
from cufrt.compiler.ir.model import Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.procedures import DeviceCode
from cufrt.compiler.settings import Settings


class Target(ABC):
    """Compiles the device code of one file. The pipeline calls its methods in this order."""

    def __init__(self, settings: Settings, unit: str) -> None:
        self.settings, self.unit = settings, unit

    @abstractmethod
    def allocate_static_shared(self, build: FirBuilder, name: str, nbytes: int) -> Value:
        """Returns the address of the shared variable `name`, which has the fixed size `nbytes`."""

    @abstractmethod
    def has_own_data(self) -> bool:
        """True if module variables and named constants must be defined in the device's code too."""

    @abstractmethod
    def prepare_device_code(self, code: DeviceCode) -> None:
        """Rejects what the target cannot run, and adds the kernels' entries. The module is in
        FIR."""

    @abstractmethod
    def compile_device_code(self, code: DeviceCode) -> list[Path]:
        """Returns any objects that are to be joined to the host's."""

    def embed_device_code(self, host: Module, code: DeviceCode) -> None:  # noqa: B027
        """Adds to `host`, which is lowered, any device code that its object must contain."""

    @abstractmethod
    def build_image(self, build: LlvmBuilder, code: DeviceCode) -> Value:
        """Returns, in the host's constructor, the image that has the file's kernels and
        variables."""

from collections.abc import Callable
from typing import Any, NoReturn

from cufrt.runtime.descriptors import Descriptor

TRAP_SIGNAL: int

class Handle:
    address: int
    nbytes: int
    freed: bool
    _space: int
    _site: int
    _free_site: int
    _keeps_data: bool
    _lent: bool
    def free(self) -> None: ...

def alloc_descriptor(nbytes: int, space: str = "managed") -> Descriptor: ...
def store(image: bytes, space: str, owner: object, /) -> Descriptor: ...
def data_address(array: object, /) -> int: ...
def configure(
    descriptor_type: type[Handle],
    spaces: dict[str, int],
    library_directories: tuple[str, ...],
    on_failure: Callable[[str, Any], NoReturn],
    data_owners: dict[int, object],
    /,
) -> None: ...

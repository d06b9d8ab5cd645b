"""The protocols through which NumPy, DLPack, ctypes and cffi accept cufrt's objects."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cufrt.runtime import binding
from cufrt.runtime.exchange import get_strided_array
from cufrt.runtime.probing import probe

_DLPACK_HOST = (1, 0)


class HostView:
    """Implements `np.asarray` and DLPack export on top of a subclass's `numpy()`."""

    __slots__ = ()

    def numpy(self) -> NDArray[Any]:
        raise NotImplementedError

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        view = self.numpy()
        if copy is False and dtype is not None and np.dtype(dtype) != view.dtype:
            raise ValueError(f"{view.dtype} cannot become {np.dtype(dtype)} without a copy")
        return view.astype(view.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        # The consumer may be a GPU library, so this is not a `host-access`.
        if probe(get_strided_array(self).address).space == "device":
            raise BufferError("DLPack is not offered for device memory: use get() or cupy()")
        return _DLPACK_HOST

    def __dlpack__(self, **options: Any) -> Any:
        self.__dlpack_device__()
        return self.numpy().__dlpack__(**options)


class ForeignArgument:
    """Passes an object's address to a compiled procedure."""

    __slots__ = ()

    def _get_argument_address(self) -> int:
        """Returns the address to pass, or raises `MisuseError` if the object has been freed."""
        raise NotImplementedError

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self._get_argument_address())

    @property
    def pointer(self) -> Any:
        """The address as a `void *` of cffi."""
        return binding.make_pointer(self._get_argument_address())

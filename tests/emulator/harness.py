"""Drives the emulator through ctypes, with PTX that NVIDIA's own tools check and package."""

import ctypes
import sys
import textwrap
from ctypes import addressof, byref, c_int32, c_uint32, c_uint64
from pathlib import Path

from support import ROOT, run_command

from emulator.library import UNNAMED_LIBRARY, find_nvidia_directory, get_library_directory

INVALID_VALUE, INVALID_CONFIGURATION, INVALID_PTX, INVALID_HANDLE = 1, 9, 218, 400
NOT_READY, ILLEGAL_ADDRESS, ILLEGAL_INSTRUCTION, MISALIGNED = 600, 700, 715, 716
INVALID_ADDRESS_SPACE, INVALID_PC, LAUNCH_FAILURE = 717, 718, 719
ATTACH_GLOBAL, NON_BLOCKING, INFER_DIRECTION = 1, 1, 4
FATAL_STATUS = 70
HEADER = ".version 8.4\n.target sm_90\n.address_size 64\n"

# Keeps registered objects alive, because CUDA identifies them by address.
_registered_objects = []


def format_kernel_ptx(body, declarations="", parameters="", directives=""):
    """Returns the PTX of a module with one kernel, `k`.

    At the start of `body`, %r0 is the thread index, %rd0 is the first argument, and %rd1 is the
    address of the 32-bit word at that index in the array at %rd0.
    """
    return f"""{HEADER}{declarations}
        .visible .entry k(.param .u64 data {parameters}) {directives}
        {{
            .reg .pred %p<4>; .reg .b16 %rs<4>; .reg .b32 %r<8>; .reg .b64 %rd<8>;
            mov.u32 %r0, %tid.x;
            ld.param.u64 %rd0, [data];
            mad.wide.u32 %rd1, %r0, 4, %rd0;
            {body}
            ret;
        }}
    """


def run_nvidia_tool(name, *arguments):
    process = run_command([find_nvidia_directory() / "bin" / name, *arguments])
    assert process.returncode == 0, process.stderr


def build_fat_binary(ptx, is_valid=True):
    """Packages `ptx` in the working directory. If `is_valid`, `ptxas` must accept it."""
    Path("module.ptx").write_text(ptx)
    if is_valid:
        run_nvidia_tool("ptxas", "-arch=sm_90", "-O0", "module.ptx", "-o", "module.cubin")
    image = "--image3=kind=ptx,sm=90,file=module.ptx"
    run_nvidia_tool("fatbinary", "-64", "--compress=false", "--create=module.fatbin", image)
    return Path("module.fatbin").read_bytes()


class Dim3(ctypes.Structure):
    _fields_ = (("x", c_uint32), ("y", c_uint32), ("z", c_uint32))


def _convert_to_dim3(extents):
    return Dim3(*extents) if isinstance(extents, tuple) else Dim3(extents, 1, 1)


class Module:
    """A fat binary whose registration has begun. `symbols` maps names to host symbols."""

    def __init__(self, cuda, ptx, is_valid=True):
        self.cuda, self.symbols = cuda, {}
        image = ctypes.create_string_buffer(build_fat_binary(ptx, is_valid))
        wrapper = (c_uint64 * 3)(0x466243B1 | 1 << 32, addressof(image), 0)
        _registered_objects.extend([image, wrapper, self.symbols])
        register = cuda.library["__cudaRegisterFatBinary"]
        register.restype = c_uint64
        self.handle = register(wrapper)

    def call(self, function, *arguments):
        return self.cuda.call(f"__cuda{function}", self.handle, *arguments)

    def register(self, function, name):
        host = self.symbols[name] = (c_uint64 * 1)()
        self.call(function, host, name.encode(), name.encode(), 0, 0, 0, 0, 0, 0)

    def launch(self, *arguments, grid=1, block=1, shared=0, stream=0, function="LaunchKernel"):
        """Launches `k`. The first of `arguments` is an address or array; the rest are ctypes."""
        first, *rest = arguments
        values = [c_uint64(first if isinstance(first, int) else addressof(first)), *rest]
        pointers = (c_uint64 * len(values))(*map(addressof, values))
        shape = _convert_to_dim3(grid), _convert_to_dim3(block)
        return self.cuda.call(
            f"cuda{function}", self.symbols["k"], *shape, pointers, shared, stream
        )

    def run_kernel(self, *arguments, **options):
        """Launches `k`, synchronizes the device, and returns the CUDA error code."""
        assert self.launch(*arguments, **options) == 0
        return self.cuda.DeviceSynchronize()

    def run_and_read_words(self, count, *arguments, **options):
        """Runs `k` on a zeroed array of `count` 32-bit words, and returns its final contents."""
        array = self.cuda.allocate_managed([0] * count)
        assert self.run_kernel(array, *arguments, **options) == 0
        return list(array)


class Cuda:
    """The emulator's CUDA API: `cuda.Free(address)` calls `cudaFree` and returns its error."""

    def __init__(self):
        self.library = ctypes.CDLL(get_library_directory() / UNNAMED_LIBRARY)

    def call(self, name, *arguments):
        widened = [c_uint64(each) if isinstance(each, int) else each for each in arguments]
        return self.library[name](*widened)

    def __getattr__(self, name):
        return lambda *arguments: self.call(f"cuda{name}", *arguments)

    def call_for_result(self, name, *arguments):
        """Calls `cuda<name>`, asserts success, and returns its first (output) parameter."""
        result = c_uint64()
        assert self.call(f"cuda{name}", byref(result), *arguments) == 0
        return result.value

    def _fill_array(self, address, words):
        array = (c_int32 * len(words)).from_address(address)
        array[:] = words
        return array

    def allocate_managed(self, words):
        return self._fill_array(
            self.call_for_result("MallocManaged", 4 * len(words), ATTACH_GLOBAL), words
        )

    def allocate_pinned(self, words):
        return self._fill_array(self.call_for_result("MallocHost", 4 * len(words)), words)

    def read_words(self, address, count):
        array = (c_int32 * count)()
        assert self.Memcpy(array, address, 4 * count, INFER_DIRECTION) == 0
        return list(array)

    def register_kernel(self, body, *, is_valid=True, variables=(), managed=(), **parts):
        module = Module(self, format_kernel_ptx(body, **parts), is_valid)
        module.register("RegisterFunction", "k")
        for name in variables:
            module.register("RegisterVar", name)
        for name in managed:
            module.register("RegisterManagedVar", name)
        module.call("RegisterFatBinaryEnd")
        return module


def run_in_subprocess(script):
    """Runs `script`, which may terminate its process, with this module's names and `cuda`."""
    prologue = "from emulator.harness import *\ncuda = Cuda()\n"
    command = [sys.executable, "-c", prologue + textwrap.dedent(script)]
    return run_command(command, {"PYTHONPATH": str(ROOT / "tests")})


def capture_fatal_message(script):
    process = run_in_subprocess(script)
    assert process.returncode == FATAL_STATUS, process.stderr
    return process.stderr

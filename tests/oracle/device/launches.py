"""Kernels and their launches. The plain form calls a kernel once for each thread."""

import math
from dataclasses import dataclass

from oracle.device.data import format_checked_call
from oracle.fortran.datatypes import INTEGER, Variable
from oracle.fortran.forms import mark_cuda_only, mark_plain_only
from oracle.fortran.random_generator import RandomGenerator
from oracle.fortran.units import Procedure, Scenario

Sizes = tuple[int, int, int]


@dataclass(frozen=True)
class Geometry:
    grid: Sizes
    block: Sizes

    @property
    def block_size(self) -> int:
        return math.prod(self.block)

    @property
    def thread_count(self) -> int:
        return math.prod(self.grid) * self.block_size

    @property
    def thread_in_block(self) -> str:
        """The expression for a thread's 1-based linear index in its block."""
        return _format_linear_index("threadIdx", "blockDim", self.block)

    @property
    def thread_in_grid(self) -> str:
        """The expression for a thread's 1-based linear index in the grid."""
        block_index = _format_linear_index("blockIdx", "gridDim", self.grid)
        block_size = _format_size_product("blockDim", self.block)
        return f"({block_index} - 1) * {block_size} + {self.thread_in_block}"

    @property
    def stride(self) -> str:
        """The expression for the grid's thread count, for use in a grid-stride loop."""
        block_count = _format_size_product("gridDim", self.grid)
        return f"{block_count} * {_format_size_product('blockDim', self.block)}"


def _is_one_dimensional(sizes: Sizes) -> bool:
    return sizes[1:] == (1, 1)


def _format_linear_index(index: str, dimensions: str, sizes: Sizes) -> str:
    if _is_one_dimensional(sizes):
        return f"{index}%x"
    return f"{index}%x + {dimensions}%x * ({index}%y - 1 + {dimensions}%y * ({index}%z - 1))"


def _format_size_product(dimensions: str, sizes: Sizes) -> str:
    return " * ".join(
        f"{dimensions}%{axis}" for axis in ("x" if _is_one_dimensional(sizes) else "xyz")
    )


def generate_geometry(rng: RandomGenerator, is_one_dimensional: bool = False) -> Geometry:
    grid = (rng.randint(1, 4), 1, 1)
    block = (rng.choice([1, 2, 5, 8, 16, 32, 33, 64]), 1, 1)
    if not is_one_dimensional and rng.draw_boolean(0.25):
        grid = (rng.randint(1, 2), rng.randint(1, 2), rng.randint(1, 2))
    if not is_one_dimensional and rng.draw_boolean(0.25):
        block = (rng.randint(1, 6), rng.randint(1, 4), rng.randint(1, 2))
    return Geometry(grid, block)


def choose_builtin(rng: RandomGenerator) -> Variable:
    name = rng.choice(["threadIdx", "threadIdx", "blockIdx", "blockDim", "gridDim"])
    return Variable(f"{name}%{rng.choice('xxxyz')}", INTEGER)


def create_kernel(scenario: Scenario) -> Procedure:
    return scenario.create_procedure("kernel", mark_cuda_only("attributes(global) "))


def create_stream(host: Procedure, flags: str = "cudaStreamDefault") -> str:
    """Creates a stream that is destroyed at the end of `host`, and returns its name.

    With the default `flags`, assignments synchronize with the stream.
    """
    stream = host.scenario.create_name("stream")
    host.declarations.append(mark_cuda_only(f"integer(cuda_stream_kind) :: {stream}"))
    host.add_statements(format_checked_call(f"cudaStreamCreateWithFlags({stream}, {flags})"))
    wait, destroy = f"cudaStreamSynchronize({stream})", f"cudaStreamDestroy({stream})"
    host.cleanup_statements.append(f"{format_checked_call(wait)}\n{format_checked_call(destroy)}")
    return stream


def wrap_in_thread_loop(lines: list[str]) -> list[str]:
    """Wraps `lines` in a loop over a block's threads, in the plain form only."""
    return [mark_plain_only("do while (next_thread())"), *lines, mark_plain_only("end do")]


def launch_kernel(
    host: Procedure,
    kernel: Procedure,
    geometry: Geometry,
    *,
    shared_bytes: str = "",
    stream: str = "",
    has_barriers: bool = False,
) -> None:
    """Adds a launch of `kernel` to `host`.

    With `has_barriers`, the plain form calls the kernel once for each block, so the kernel must use
    `wrap_in_thread_loop` between its barriers.
    """
    options = [_format_sizes(host, geometry.grid), _format_sizes(host, geometry.block)]
    if stream:
        options += [shared_bytes or "0", stream]
    elif shared_bytes:
        options.append(shared_bytes)
    launch_with_options(host, kernel, options, has_barriers)


def launch_with_options(
    host: Procedure, kernel: Procedure, options: list[str], has_barriers: bool = False
) -> None:
    """Adds a launch of `kernel` to `host`, with `options` as the list inside `<<< >>>`."""
    grid, block = _convert_to_dim3(options[0]), _convert_to_dim3(options[1])
    chevrons = mark_cuda_only(f"<<<{', '.join(options)}>>>")
    call = f"call {kernel.name}{chevrons}({', '.join(kernel.actuals)})"
    host.add_statements(
        mark_plain_only(f"do while (next_block({grid}, {block}))"),
        *([call] if has_barriers else wrap_in_thread_loop([call])),
        mark_plain_only("end do"),
    )


def _convert_to_dim3(sizes: str) -> str:
    return sizes if sizes.startswith("dim3") else f"dim3({sizes}, 1, 1)"


def _format_sizes(host: Procedure, sizes: Sizes) -> str:
    if _is_one_dimensional(sizes) and host.rng.draw_boolean(0.85):
        return host.format_maybe_opaque(sizes[0])
    return f"dim3{sizes}"

"""Lowers thread indices, barriers, warp operations and STOP in device procedures.

The input is HLFIR with `nvvm` operations and runtime calls. The output calls the device interface,
which `csrc/device/sim` implements for the simulated device, and the NVPTX prelude for a GPU.
"""

import re

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload.names import INDEX_FUNCTION

BARRIER, WARP = "cufrt_device_barrier", "cufrt_device_warp"
FENCE, STOP = "cufrt_device_fence", "cufrt_device_stop"
GRID_BARRIER = "cufrt_device_grid_barrier"
ON_DEVICE = "on_device"
WARP_SIZE = 32

_SYNC_GRID = names.mangle_external_procedure("cufrt_sync_grid")
_ALL_LANES = -1
_BARRIERS = {
    None: lib.BARRIER_PLAIN,
    "and": lib.BARRIER_AND,
    "or": lib.BARRIER_OR,
    "popc": lib.BARRIER_COUNT,
}
_VOTES = {"all": lib.WARP_ALL, "any": lib.WARP_ANY, "ballot": lib.WARP_BALLOT}
_SHUFFLES = {
    "indexed": lib.WARP_INDEXED,
    "up": lib.WARP_UP,
    "down": lib.WARP_DOWN,
    "xor": lib.WARP_XOR,
}
_WARP_PROCEDURE = re.compile(r"cufrt_warp_([a-z]+)_\w+")
_INDEX_REGISTER = re.compile(r"nvvm\.read\.ptx\.sreg\.(n?tid|n?ctaid)\.([xyz])")
_INDEX_REGISTERS = {
    "tid": (lib.INDEX_THREAD, 1),
    "ctaid": (lib.INDEX_BLOCK, 1),
    "ntid": (lib.INDEX_BLOCK_DIM, 0),
    "nctaid": (lib.INDEX_GRID_DIM, 0),
}
_CLOCKS = (
    "nvvm.read.ptx.sreg.clock",
    "nvvm.read.ptx.sreg.clock64",
    "nvvm.read.ptx.sreg.globaltimer",
)


def _build_warp_call(
    build: FirBuilder, code: int, mask: Value | None, value: Value, *shuffle: Value
) -> Value:
    """A `mask` of None selects the active lanes. `shuffle` is the lane and the width of a
    shuffle."""
    if mask is None:
        code, mask = code + lib.AMONG_ACTIVE_LANES, build.constant(_ALL_LANES)
    lane_and_width = [*shuffle, *map(build.constant, (0, WARP_SIZE)[len(shuffle) :])]
    arguments = [build.constant(code), mask, build.to_word(value), *lane_and_width]
    return build.call(WARP, [*arguments, *build.build_file_and_line()], "i64").result


def _lower_warp_procedure(build: FirBuilder, kind: str, arguments: list[Value]) -> Value:
    """Lowers a call of the procedure `kind` of the shipped module `cufrt_warp`."""
    all_lanes = build.constant(_ALL_LANES)
    if kind in _VOTES:
        return _build_warp_call(
            build, _VOTES[kind], None, build.convert([*arguments, all_lanes][0], "i32")
        )
    value, lane, *width = arguments
    if kind == "indexed":  # CUDA Fortran counts lanes from 1
        lane = build.arith("subi", lane, build.constant(1))
    return _build_warp_call(build, _SHUFFLES[kind], all_lanes, value, lane, *width)


def _lower_match_all(build: FirBuilder, match: Operation) -> None:
    """The result of `match` is a pair: the mask if all lanes agree, and whether they do."""
    word = _build_warp_call(build, lib.WARP_MATCH_ALL, *match.operands)
    agree = build.compare("ne", word, build.constant(0, "i64"))
    for part in list(match.result.users):
        part.replace_with(agree if part.result.type == "i1" else build.from_word(word, "i32"))
    match.erase_from_parent()


def _build_replacement(build: FirBuilder, operation: Operation) -> Value | None:
    """Returns the result of `operation` as an `i64`; None if the device interface lacks it."""
    name, operands = operation.name, operation.operands
    if name in ("nvvm.barrier0", "nvvm.barrier"):
        kind = _BARRIERS[operation.get_enum("reductionOp")]
        vote = build.constant(0) if kind == lib.BARRIER_PLAIN else operands[-1]
        arguments = [build.constant(kind), vote, *build.build_file_and_line()]
        return build.to_word(build.call(BARRIER, arguments, "i32").result)
    if name == "nvvm.bar.warp.sync":
        return _build_warp_call(build, lib.WARP_SYNC, operands[0], operands[0])
    if name == "nvvm.vote.sync" and (vote_kind := operation.get_enum("kind") or "") in _VOTES:
        return _build_warp_call(build, _VOTES[vote_kind], *operands)
    if name == "nvvm.match.sync":
        return _build_warp_call(build, lib.WARP_MATCH_ANY, *operands)
    if register := _INDEX_REGISTER.fullmatch(name):  # flang builds cooperative groups from these
        first, counts_from = _INDEX_REGISTERS[register[1]]
        index = read_index(build, first + "xyz".index(register[2]))
        return build.to_word(build.arith("subi", index, build.constant(counts_from)))
    if name in _CLOCKS:
        return build.call("cufrt_device_clock", (), "i64").result
    if operation.callee == _SYNC_GRID:
        build.call(GRID_BARRIER, build.build_file_and_line())
        return build.constant(0, "i64")
    if name == "nvvm.memory.barrier":
        build.call(FENCE)
        return build.constant(0, "i64")
    if procedure := _WARP_PROCEDURE.fullmatch(names.get_source_name(operation.callee)):
        return _lower_warp_procedure(build, procedure[1], operands)
    return build.constant(1, "i64") if operation.callee == ON_DEVICE else None


def lower_synchronization(module: Module, function: Operation) -> None:
    """Leaves the other `nvvm` operations for the target to accept or reject."""
    for operation in function.walk_operations():
        callee = operation.callee if operation.name == "fir.call" else ""
        is_device_intrinsic = callee in (ON_DEVICE, _SYNC_GRID) or _WARP_PROCEDURE.fullmatch(
            names.get_source_name(callee)
        )
        if not is_device_intrinsic and not operation.name.startswith("nvvm."):
            continue
        build = FirBuilder.create_above(module, operation)
        if operation.name == "nvvm.match.sync" and operation.get_enum("kind") == "all":
            _lower_match_all(build, operation)
        elif word := _build_replacement(build, operation):
            operation.replace_with(*(build.from_word(word, t) for t in operation.result_types))


def lower_cache_hints(module: Module, function: Operation) -> None:
    """Lowers the scalar loads and stores with cache hints, such as `__ldca` and `__stcg`, which
    flang declares but does not define."""
    for call in function.walk_operations("fir.call"):
        hint, build = names.parse_cache_hint(call.callee), FirBuilder.create_above(module, call)
        if hint == "ld":
            call.replace_with(build.load(*call.operands))
        elif hint == "st":
            address, value = call.operands
            build.store(value, address)
            call.erase_from_parent()


def lower_stops(module: Module, function: Operation) -> None:
    """STOP and ERROR STOP both end the launch with a sticky error."""
    for call in function.walk_operations("fir.call"):
        build = FirBuilder.create_above(module, call)
        if call.callee == names.STOP_WITH_TEXT:
            text, length, *_ = call.operands
        elif call.callee == names.STOP:
            code = fortran.get_constant_value(call.operands[0])
            message = f"code {code}" if code else "no message"
            text, length = build.string_constant(message), build.constant(len(message), "i64")
        else:
            continue
        build.call(STOP, [build.convert(text, POINTER), length, *build.build_file_and_line()])
        call.erase_from_parent()


def lower_indices(module: Module, function: Operation, index_arguments: list[Value]) -> None:
    """A kernel takes `index_arguments`, so that a loop over threads keeps them in registers."""
    uses = [
        (address, names.INDEX_VARIABLES.index(address.get_symbol_reference("symbol")))
        for address in function.walk_operations("fir.address_of")
        if address.get_symbol_reference("symbol") in names.INDEX_VARIABLES
    ]
    build, copies = FirBuilder.create_at_start(module, function), {}
    for number in sorted({number for _, number in uses}):
        copies[number] = build.alloca(names.DIM3)
        for axis, index_number in enumerate(range(3 * number, 3 * number + 3)):
            value = (
                index_arguments[index_number]
                if index_arguments
                else read_index(build, index_number)
            )
            build.store(value, build.element_address(copies[number], axis, "i32"))
    for address, number in uses:
        address.replace_with(copies[number])


def read_index(build: FirBuilder, index_number: int) -> Value:
    return build.call(INDEX_FUNCTION, [build.constant(index_number)], "i32").result


def fold_on_device_calls(host: Module) -> None:
    for call in host.find_calls_to(ON_DEVICE):
        build = FirBuilder.create_above(host, call)
        call.replace_with(build.convert(build.constant(0), call.result.type))

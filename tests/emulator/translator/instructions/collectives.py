"""Barriers and warp-collective instructions."""

from emulator.ptx.syntax import Operand
from emulator.translator.decoder import Decoder, split_results
from emulator.translator.instructions.atomics import UPDATES
from emulator.translator.types import PREDICATE, U32

_BARRIER_RESULTS = {
    "popc": "counts.votes",
    "and": "counts.votes == counts.threads",
    "or": "counts.votes != 0",
}
_VOTES = {
    "all": "has_value_in_all_lanes(&exchange, true)",
    "any": "!has_value_in_all_lanes(&exchange, false)",
    "uni": "has_value_in_all_lanes(&exchange, true) || has_value_in_all_lanes(&exchange, false)",
    "ballot": "find_lanes_with_value(&exchange, true)",
}


def _format_warp_exchange(decoder: Decoder, mask: Operand, value: str) -> str:
    """Returns C that declares `exchange`, and fills it with `value` from each lane in `mask`."""
    decoder.require_modifier("sync")
    arguments = (
        f'{decoder.line}, "{decoder.instruction}", {decoder.read_operand(mask, U32)}, {value}'
    )
    return f"WarpExchange exchange; machine->warp_exchange({arguments}, &exchange); "


def _translate_barrier(decoder: Decoder) -> str:
    if decoder.accept_modifier("warp"):
        (mask,) = decoder.require_operands(1)
        return _format_warp_exchange(decoder, mask, "0")
    decoder.accept_modifier("cta")
    is_aligned = int(decoder.opcode == "bar" or bool(decoder.accept_modifier("aligned")))
    if decoder.require_modifier("sync", "red") == "sync":
        (barrier_id,) = decoder.require_operands(1)
        arguments = f"{decoder.line}, {decoder.read_operand(barrier_id, U32)}, {is_aligned}"
        return f"machine->wait_at_barrier({arguments}, false);"
    result, barrier_id, vote = decoder.read_operands(U32, PREDICATE)
    arguments = f"{decoder.line}, {barrier_id}, {is_aligned}, {vote}"
    code = f"BarrierCounts counts = machine->wait_at_barrier({arguments}); "
    value = _BARRIER_RESULTS[decoder.require_modifier(*_BARRIER_RESULTS)]
    return code + decoder.write_result(result, decoder.require_type("u32", "pred"), value)


def _translate_shfl(decoder: Decoder) -> str:
    decoder.require_modifier("b32")
    mode = "SHUFFLE_" + decoder.require_modifier("up", "down", "bfly", "idx").upper()
    results, value, operand, bounds, mask = decoder.require_operands(5)
    result, in_range = split_results(results)
    choice = f"{decoder.read_operand(operand, U32)}, {decoder.read_operand(bounds, U32)}"
    return (
        _format_warp_exchange(decoder, mask, decoder.read_operand(value, U32))
        + f"int source = compute_shuffle_source({mode}, self->laneid, {choice}); "
        + decoder.write_result(result, U32, "exchange.values[source < 0 ? self->laneid : source]")
        + decoder.write_result(in_range, PREDICATE, "source >= 0")
    )


def _translate_vote(decoder: Decoder) -> str:
    result, vote, mask = decoder.require_operands(3)
    value = _VOTES[decoder.require_modifier(*_VOTES)]
    code = _format_warp_exchange(decoder, mask, decoder.read_operand(vote, PREDICATE))
    return code + decoder.write_result(result, decoder.require_type("pred", "b32"), value)


def _translate_match(decoder: Decoder) -> str:
    results, source, mask = decoder.require_operands(3)
    value = decoder.read_operand(source, decoder.require_type("b32", "b64"))
    code = _format_warp_exchange(decoder, mask, value)
    if decoder.require_modifier("any", "all") == "any":
        return code + decoder.write_result(
            results, U32, f"find_lanes_with_value(&exchange, {value})"
        )
    lanes, is_uniform = split_results(results)
    code += f"bool is_uniform = has_value_in_all_lanes(&exchange, {value}); "
    code += decoder.write_result(lanes, U32, "is_uniform ? exchange.lanes : 0")
    return code + decoder.write_result(is_uniform, PREDICATE, "is_uniform")


def _translate_redux(decoder: Decoder) -> str:
    type_ = decoder.require_type("u32", "s32", "b32")
    result, source, mask = decoder.require_operands(3)
    update = UPDATES[decoder.require_modifier("add", "min", "max", "and", "or", "xor")]
    value, other = decoder.read_operand(source, type_), f"(({type_.c_type})exchange.values[lane])"
    return (
        _format_warp_exchange(decoder, mask, value)
        + f"{type_.c_type} total = {value}; for (u32 lane = 0; lane < WARP_SIZE; lane++)"
        + " if (lane != self->laneid && exchange.lanes >> lane & 1)"
        + f" total = {update.format(other, old='total')}; "
        + decoder.write_result(result, type_, "total")
    )


def _translate_activemask(decoder: Decoder) -> str:
    (result,) = decoder.require_operands(1)
    return decoder.write_result(
        result, decoder.require_type("b32"), f"machine->get_active_lanes({decoder.line})"
    )


INSTRUCTIONS = {
    "bar": _translate_barrier,
    "barrier": _translate_barrier,
    "shfl": _translate_shfl,
    "vote": _translate_vote,
    "match": _translate_match,
    "redux": _translate_redux,
    "activemask": _translate_activemask,
}

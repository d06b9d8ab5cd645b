"""Optimizations for long files must change no result. The limits are lowered to fit short files."""

from oracle.classification import Setup, classify_program
from oracle.program import generate_program
from support import write_file

import cufrt
from cufrt.compiler import batches, pipeline
from cufrt.compiler.flang.workarounds import long_blocks


def test_a_file_that_is_checked_in_batches_gets_the_same_report(monkeypatch):
    inputs, units = [write_file("generated.cuf", generate_program(22).cuda), "-w"], set()
    whole = cufrt.check(inputs)

    def run_pipeline(unit, **part):
        units.add(unit)
        pipeline.run_pipeline(unit, **part)

    monkeypatch.setattr(batches, "BATCH_BYTES", 40_000)
    monkeypatch.setattr("cufrt.compiler.check.run_pipeline", run_pipeline)
    assert cufrt.check(inputs) == whole
    assert len(units) > 2


def test_a_program_whose_blocks_are_split_prints_the_same(monkeypatch):
    splits, jump = [], long_blocks._add_jump
    monkeypatch.setattr(long_blocks, "MAX_CONSTRUCTS", 1)
    monkeypatch.setattr(
        long_blocks, "_add_jump", lambda *arguments: splits.append(jump(*arguments))
    )
    assert classify_program(generate_program(19), Setup("by-value", "-O2")).outcome == "correct"
    assert len(splits) > 5

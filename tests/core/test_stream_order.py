"""The simulator's vector clocks, against a model of CUDA's stream order; see c/stream_model.c."""

from pathlib import Path

from support import get_config_flags, run_checked


def test_a_wait_runs_exactly_the_commands_that_happen_before_it():
    source = Path(__file__).with_name("c") / "stream_model.c"
    run_checked(["cc", "-O1", source, *get_config_flags(), "-o", "stream_model"])
    for seed in range(3):
        partial_wait_count = int(run_checked(["./stream_model", seed]))
        assert partial_wait_count > 1000

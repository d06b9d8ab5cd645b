"""A wait that an assignment or a DEALLOCATE leaves out is never observable, and a reduction does
not depend on the schedule. Both the emulator and the simulated device run work as late as allowed.
"""

import re

import pytest
from emulator import get_environment
from support import PROGRAMS, normalize_lines, run_checked

import cufrt

pytestmark = pytest.mark.xdist_group("ordering")
ORDERING = PROGRAMS / "scenarios" / "ordering.cuf"


@pytest.fixture(scope="module", params=["sim", "sm_90"])
def ordering(request, tmp_path_factory):
    output = tmp_path_factory.mktemp("ordering") / "ordering"
    environment = get_environment() if request.param == "sm_90" else {}
    return cufrt.build(ORDERING, output, target=request.param), environment


@pytest.mark.parametrize("scenario", re.findall(r"case \('(\w+)'\)", ORDERING.read_text()))
def test_earlier_commands_are_complete_wherever_that_is_observable(ordering, scenario):
    program, environment = ordering
    assert normalize_lines(run_checked([program, scenario], env=environment)) == ["7"]


def test_a_reduction_gives_the_same_bits_under_every_schedule():
    source = PROGRAMS / "scenarios" / "reduction_bits.cuf"
    program = cufrt.build(source, "program", target="sm_90")
    (output,) = {run_checked([program], env=get_environment(seed)) for seed in range(5)}
    assert normalize_lines(output)[-1] == "T"

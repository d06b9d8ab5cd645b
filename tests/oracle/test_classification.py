"""Tests `classify_program` on small programs with known outcomes."""

import pytest

from oracle.classification import Setup, classify_program
from oracle.program import Program
from oracle.reference import GeneratorError, normalize_output

PLAIN = "print '(i0)', 7\nend\n"
ROUND_TRIP = """
integer, device :: on_device(1)
integer :: back(1)
on_device = 7
back = on_device
print '(i0)', back
end
"""
LEAKS_DATA = """
call lose()
print '(i0)', 7
end
subroutine lose()
  integer, device, pointer :: lost(:)
  allocate(lost(4))
end
"""
LEAKS_UNDER_FLANGS_POLICY = """
module kernels
contains
  attributes(global) subroutine clear(a)
    integer :: a(:)
    a(1) = 0
  end subroutine
end module
use kernels
integer, device :: a(4)
do i = 1, 3
  call clear<<<1, 1>>>(a(i:))
end do
print '(i0)', 7
end
"""


def classify_source(cuda, **setup):
    return classify_program(Program("example", cuda, PLAIN), Setup(**setup), expected="7\n")


@pytest.mark.parametrize("target", [None, "sim"])
def test_output_equal_to_the_plain_forms_is_correct(target):
    assert (
        classify_program(Program("example", ROUND_TRIP, PLAIN), Setup(target=target)).outcome
        == "correct"
    )


def test_different_output_is_wrong_and_is_reported():
    classification = classify_source(ROUND_TRIP.replace("= 7", "= 8"))
    assert (classification.outcome, classification.category) == ("wrong", "output")
    assert classification.details == "expected 7\nactual   8"


def test_a_failure_with_a_source_location_is_a_rejection():
    classification = classify_source("program p\nuse cublas\nend\n")
    assert classification.outcome == "rejected"
    assert "example.cuf:2" in classification.details
    assert "cublas" in classification.category


def test_a_failure_without_a_source_location_is_wrong():
    classification = classify_source(ROUND_TRIP, policy="no-such-policy")
    assert (classification.outcome, classification.category) == ("wrong", "unlocated failure")


@pytest.mark.parametrize(
    ("last_statements", "category"),
    [("error stop", "crash"), ("do\ncall sleep(1)\nend do", "hang")],
)
def test_a_crash_or_hang_is_wrong_despite_correct_output(last_statements, category):
    classification = classify_source(
        f"print '(i0)', 7\nflush(6)\n{last_statements}\nend\n", timeout=2
    )
    assert (classification.outcome, classification.category) == ("wrong", category)


def test_an_error_finding_is_wrong():
    classification = classify_source(LEAKS_DATA, policy="compiler")
    assert (classification.outcome, classification.category) == ("wrong", "data-leak")


def test_flangs_own_leak_is_allowed_under_flangs_policy():
    assert classify_source(LEAKS_UNDER_FLANGS_POLICY, policy="compiler").outcome == "correct"


def test_the_environment_is_passed_to_the_program():
    source = "character :: c\ncall get_environment_variable('DIGIT', c)\nprint '(a)', c\nend\n"
    assert classify_source(source, environment={"DIGIT": "7"}).outcome == "correct"


def test_a_failing_plain_form_raises_a_generator_error():
    with pytest.raises(GeneratorError, match="example"):
        classify_program(Program("example", ROUND_TRIP, "error stop\nend\n"), Setup())


def test_only_the_sign_of_zero_is_ignored():
    assert normalize_output("x -0. -0.5 -10. -0.\n") == "x 0. -0.5 -10. 0.\n"

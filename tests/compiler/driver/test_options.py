"""Each option is mapped, ignored where that is harmless, or rejected by name."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_file

from cufrt.compiler.driver.options import parse_flags
from cufrt.compiler.flags import Flags
from cufrt.errors import CufrtError


def parse_changed_flags(options):
    write_file("a.f90", "end\n")
    flags = parse_flags([*options.split(), "a.f90"])
    defaults = vars(Flags(inputs=flags.inputs, link_order=list(flags.inputs)))
    return {name: value for name, value in vars(flags).items() if value != defaults[name]}


@pytest.mark.parametrize(
    ("options", "effect"),
    [
        ("-cuda", {"force_cuda": True}),
        ("-Mcuda=ccall,cuda11.0,ptxinfo", {"force_cuda": True}),
        ("-Mcuda=cc70,nofma", {"force_cuda": True, "compile": ["-ffp-contract=off"]}),
        ("-gpu=cc80,mem:managed", {"managed_mode": True}),
        ("-ta=tesla:cc60,managed", {"managed_mode": True, "compile": ["-fopenacc"]}),
        ("-acc=gpu -mp", {"compile": ["-fopenacc", "-fopenmp"]}),
        ("-openmp", {"compile": ["-fopenmp"]}),
        ("-oprogram", {"output": "program"}),
        ("-r8", {"compile": ["-fdefault-real-8", "-fdefault-double-8"]}),
        ("-fast", {"fast": True, "optimization": "-O2"}),
        ("-O3 -fast", {"fast": True, "optimization": "-O3"}),
        ("-Mpreprocess -DA=1 -U B", {"compile": ["-cpp"], "preprocessor": ["-DA=1", "-UB"]}),
        ("-MMD -MFa.d -MT x", {"writes_rules": True, "rules_file": "a.d", "rule_target": "x"}),
        ("-Mbounds -Minfo=all -traceback -tp zen2 -gpu=lineinfo -g -lcudart", {}),
        ("-Wall", {"compile": ["-Wall"]}),
    ],
)
def test_an_option_has_its_effect(options, effect):
    assert parse_changed_flags(options) == effect


def test_the_module_directory_has_three_spellings():
    for options in ("-module m", "-Jm", "-module-dir m"):
        assert parse_changed_flags(options) == {"module_directory": os.path.abspath("m")}


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("-Mflushz", "-Mflushz"),
        ("-gpu=cc80,mem:unified", "`mem:unified` in -gpu=cc80,mem:unified"),
        ("-Mcuda=emu", "`emu` in -Mcuda=emu"),
        ("-Mwhatever", "-Mwhatever"),
        ("-acc=multicore", "-acc=multicore"),
        ("-opt-report", "-opt-report"),
    ],
)
def test_an_option_that_could_change_a_result_is_rejected_by_name(option, named):
    with pytest.raises(CufrtError, match=f"^{named} is not supported: "):
        parse_changed_flags(option)


def test_response_files_nest_and_may_have_quotes_and_crlf():
    write_file("inner", '-DTEXT="a b"\r\n-c\r\n')
    write_file("outer", "@inner -O2")
    expected = {"preprocessor": ["-DTEXT=a b"], "compile_only": True, "optimization": "-O2"}
    assert parse_changed_flags("@outer") == expected


@pytest.mark.parametrize(("text", "cause"), [("@self", "nested more than"), ("'", "no closing")])
def test_a_bad_response_file_is_named(text, cause):
    write_file("self", text)
    with pytest.raises(CufrtError, match=f"self.*{cause}"):
        parse_changed_flags("@self")


@given(st.text("-=,:MKOgpuacdo123", max_size=9))
def test_any_option_is_accepted_or_rejected_with_a_message(text):
    try:
        assert "inputs" not in parse_changed_flags(f"-{text}")
    except CufrtError as error:
        assert str(error)

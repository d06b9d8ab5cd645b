"""Fortran reads cufrt's descriptors, and cufrt reads Fortran's."""

import ctypes

import numpy as np
import pytest
from support import run_checked

import cufrt
from cufrt.runtime.layout import TYPES

# Debian's flang has no 16-byte reals.
NAMES = [
    type_.name
    for type_ in TYPES
    if type_.name[-1] == ")" and type_.name not in ("real(16)", "complex(16)")
]
SOURCE = """
subroutine read_section(a, answers)
  real(8), pointer :: a(:,:)
  real(8) :: answers(7)
  answers = [real(lbound(a), 8), real(ubound(a), 8), sum(a), &
    a(lbound(a, 1), ubound(a, 2)), merge(1d0, 0d0, is_contiguous(a))]
end
subroutine count_any_rank(a, answers)
  integer(2) :: a(..)
  integer(8) :: answers(2)
  answers = [int(rank(a), 8), size(a, kind=8)]
end
subroutine give_section(take)
  interface
    subroutine take(a)
      integer, pointer :: a(:,:)
    end
  end interface
  integer, target :: whole(4, 5)
  integer, pointer :: part(:,:)
  whole = reshape([(i, i = 1, 20)], [4, 5])
  part(-1:, 7:) => whole(4:1:-2, 2:4)
  call take(part)
end
"""
GIVE_TYPE = """subroutine give{number}(take)
  interface
    subroutine take(a)
      {declaration} :: a(:)
    end
  end interface
  {declaration} :: a(3)
  call take(a)
end
"""


@pytest.fixture(scope="module")
def fortran(tmp_path_factory):
    directory = tmp_path_factory.mktemp("layout")
    procedures = (
        GIVE_TYPE.format(number=n, declaration=name.replace("character(", "character(2, "))
        for n, name in enumerate(NAMES)
    )
    (directory / "layout.f90").write_text(SOURCE + "".join(procedures))
    run_checked(
        ["flang-22", "-funsigned", "-shared", "-fPIC", "layout.f90", "-o", "layout.so"],
        cwd=directory,
    )
    return ctypes.CDLL(directory / "layout.so")


def call_with_descriptor(function, descriptor, outputs):
    function(ctypes.c_void_p(descriptor.address), ctypes.c_void_p(outputs.ctypes.data))
    return outputs.tolist()


def inspect_passed_descriptor(function, inspect_view):
    results = []
    function(
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(
            lambda address: results.append(inspect_view(cufrt.DescriptorView(address)))
        )
    )
    return results[0]


@pytest.mark.parametrize(
    "view",
    [
        np.arange(12.0).reshape((3, 4), order="F"),
        np.arange(24.0).reshape(4, 6)[::-1, ::2],
        np.broadcast_to(np.arange(3.0), (2, 3)),
    ],
)
def test_fortran_reads_bounds_strides_and_values(fortran, view):
    with cufrt.describe(view, lower_bounds=(-2, 5), attribute="pointer") as descriptor:
        upper = [view.shape[0] - 3, view.shape[1] + 4]
        assert call_with_descriptor(fortran.read_section_, descriptor, np.zeros(7)) == [
            -2,
            5,
            *upper,
            view.sum(),
            view[0, -1],
            view.flags.f_contiguous,
        ]


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (2,) * 15])
def test_fortran_reads_any_rank(fortran, shape):
    with cufrt.describe(np.zeros(shape, "i2")) as descriptor:
        assert call_with_descriptor(fortran.count_any_rank_, descriptor, np.zeros(2, "i8")) == [
            len(shape),
            np.prod(shape),
        ]


def test_python_reads_a_section_that_fortran_made(fortran):
    def inspect_view(view):
        return view.fields.attribute, view.lower_bounds, view.numpy().tolist()

    assert inspect_passed_descriptor(fortran.give_section_, inspect_view) == (
        "pointer",
        (-1, 7),
        [[8, 12, 16], [6, 10, 14]],
    )


@pytest.mark.parametrize("name", NAMES)
def test_each_intrinsic_type_has_the_code_and_length_that_flang_gives_it(fortran, name):
    expected = inspect_passed_descriptor(
        getattr(fortran, f"give{NAMES.index(name)}_"), lambda view: view.fields
    )
    with cufrt.describe(np.zeros(3, expected.dtype), fortran_type=name) as actual:
        assert actual.fields.pack()[8:] == expected.pack()[8:]

"""The Fortran module at the start of every generated program.

Provides inputs that the compiler cannot constant-fold and, in the plain form, serial emulation of
CUDA's thread indices. Its `hidden(n)` returns `n` as an opaque run-time value.
"""

from oracle.fortran.forms import mark_plain_only

_THREAD_VARIABLES = """
type :: dim3
  integer :: x, y, z
end type
type(dim3) :: gridDim, blockDim, blockIdx, threadIdx
integer :: blocks_begun = 0, threads_begun = 0
"""

# The plain form of a launch nests `do while (next_thread())` in `do while (next_block(...))`.
_THREAD_FUNCTIONS = """
logical function next_block(grid, threads)
  type(dim3), intent(in) :: grid, threads
  gridDim = grid
  blockDim = threads
  next_block = advanced(blocks_begun, gridDim, blockIdx)
end function
logical function next_thread()
  next_thread = advanced(threads_begun, blockDim, threadIdx)
end function
logical function advanced(begun, sizes, place)
  integer, intent(inout) :: begun
  type(dim3), intent(in) :: sizes
  type(dim3), intent(out) :: place
  place%x = mod(begun, sizes%x) + 1
  place%y = mod(begun / sizes%x, sizes%y) + 1
  place%z = begun / (sizes%x * sizes%y) + 1
  advanced = place%z <= sizes%z
  begun = merge(begun + 1, 0, advanced)
end function
"""

PRELUDE = f"""
module prelude
  implicit none
  character(*), parameter :: labelled = '(a, *(1x, g0))'
  integer :: nth
  {mark_plain_only(_THREAD_VARIABLES)}
contains
  elemental integer function hidden(value)
    integer, intent(in) :: value
    hidden = value + command_argument_count()
  end function
  elemental integer(8) function noise(key, magnitude)
    integer, intent(in) :: key
    integer(8), intent(in) :: magnitude
    noise = mod(hidden(key) * 7919_8 * key, 10007_8) * 2654435761_8
    noise = mod(noise / 7, 2 * magnitude + 1) - magnitude
  end function
  elemental character(8) function word(key)
    integer, intent(in) :: key
    word = transfer(achar(109 + noise(key + [0, 1, 2, 3, 4, 5, 6, 7] * 50, 12_8)), word)
  end function
  {mark_plain_only(_THREAD_FUNCTIONS)}
end module
"""

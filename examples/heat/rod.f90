! Heat spreads along a rod with insulated ends.
module rod
  implicit none
contains
  attributes(global) subroutine diffuse(old, new)
    real, intent(in) :: old(:)
    real, intent(out) :: new(:)
    integer :: i, left, right
    i = (blockIdx%x - 1) * blockDim%x + threadIdx%x
    if (i > size(old)) return
    left = max(i - 1, 1)
    right = i + 1
    new(i) = 0.25 * old(left) + 0.5 * old(i) + 0.25 * old(right)
  end subroutine

  subroutine advance(heat)
    real, device, contiguous, intent(inout) :: heat(:)
    real, device, contiguous, pointer :: scratch(:)
    allocate(scratch(size(heat)))
    call diffuse<<<(size(heat) + 63) / 64, 64>>>(heat, scratch)
    heat = scratch
  end subroutine
end module

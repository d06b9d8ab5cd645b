module regions
contains
  subroutine copies_and_computes(a)
    real :: a(8)
    !$acc serial copy(a)
    a(1) = 2
    !$acc end serial
  end subroutine
end module

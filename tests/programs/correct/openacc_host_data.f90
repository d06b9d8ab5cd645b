! flags: -fopenacc
! only: sim
! prints: 165 3
module acc_routines
contains
  integer function triple(x)
    !$acc routine seq
    integer, value :: x
    triple = 3 * x
  end function
end module
program openacc_host_data
  use acc_routines
  implicit none
  integer, allocatable :: a(:)
  integer :: b(2, 5), i, j
  allocate(a(10))
  !$acc enter data create(a)
  !$acc kernels present(a) copyout(b)
  do i = 1, 10
    a(i) = triple(i)
  end do
  !$acc loop collapse(2)
  do j = 1, 5
    do i = 1, 2
      if (i == 2) cycle
      b(i, j) = a(j)
    end do
  end do
  !$acc end kernels
  !$acc update self(a)
  !$acc exit data delete(a)
  print '(i0, 1x, i0)', sum(a), b(1, 1)
end program

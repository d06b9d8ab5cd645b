! Declared variables have a device copy for as long as they exist, which routines use too.
! flags: -fopenacc
! prints: module 30 60 T F
! prints: procedure 4 8
! prints: procedure 4 8
! prints: common 2 5
module acc_state
  implicit none
  integer :: factor = 5
  integer, allocatable :: table(:)
  !$acc declare copyin(factor) create(table)
contains
  integer function scaled(i)
    !$acc routine seq
    integer, value :: i
    scaled = factor * table(i)
  end function
end module

subroutine local(out)
  integer :: out(2), fixed(2)
  integer, allocatable :: work(:)
  !$acc declare copyout(out) create(work, fixed)
  allocate(work(2))
  fixed = 0
  !$acc kernels present(work)
  work = 2
  fixed = 2 * work
  !$acc end kernels
  !$acc kernels
  out = fixed * [1, 2]
  !$acc end kernels
end subroutine

program acc_declare
  use acc_state
  use openacc
  implicit none
  character(*), parameter :: line = '(a, *(1x, g0))'
  integer :: i, totals(2), one, two
  logical :: is_allocated(2)
  common /block/ one, two
  factor = 10
  allocate(table(3))
  table = [1, 2, 3]
  !$acc update device(table)
  totals = 0
  !$acc serial
  do i = 1, 3
    totals(1) = totals(1) + scaled(i)
  end do
  factor = 2 * factor
  !$acc end serial
  !$acc serial
  totals(2) = factor * sum(table)
  !$acc end serial
  is_allocated(1) = acc_is_present(table)
  deallocate(table)
  !$acc serial
  is_allocated(2) = allocated(table)
  !$acc end serial
  print line, 'module', totals, is_allocated
  do i = 1, 2
    call local(totals)
    print line, 'procedure', totals
  end do
  one = 2
  !$acc data copy(/block/)
  !$acc serial
  two = one + 3
  !$acc end serial
  !$acc end data
  print line, 'common', one, two
end program

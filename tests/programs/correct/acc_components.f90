! Components are attached to their parent's device copy, or mapped without it.
! flags: -fopenacc
! prints: deep 4 24 T
! prints: section 1 7 7 1
! prints: swapped 3 5
! prints: without parent 8 6 9
! prints: objects 6 12
module acc_grids
  implicit none
  type grid
    integer :: n, fixed(0:2), other(3)
    integer, allocatable :: cells(:)
    integer, pointer :: view(:) => null()
  end type
contains
  subroutine scale(this)
    !$acc routine seq
    type(grid) :: this
    integer :: i
    do i = 1, this%n
      this%cells(i) = 6 * this%cells(i)
    end do
  end subroutine
end module

program acc_components
  use acc_grids
  implicit none
  character(*), parameter :: line = '(a, *(1x, g0))'
  type(grid) :: g
  type(grid), allocatable :: many(:)
  integer, target :: first(1), second(1)
  integer :: i, before

  g%n = 4
  g%cells = [1, 1, 1, 1]
  !$acc enter data copyin(g%cells, g)
  !$acc serial present(g)
  call scale(g)
  !$acc end serial
  !$acc update self(g)
  before = sum(g%cells)
  !$acc exit data copyout(g%cells)
  !$acc exit data copyout(g)
  print line, 'deep', before, sum(g%cells), allocated(g%cells)

  g%cells = 1
  !$acc data copyin(g) copy(g%cells(2:3))
  !$acc parallel loop
  do i = 2, 3
    g%cells(i) = 3 + size(g%cells)
  end do
  !$acc end data
  print line, 'section', g%cells

  g%view => first
  !$acc data copyout(first, second) copyin(g)
  !$acc enter data attach(g%view)
  g%view => second
  !$acc serial
  g%view(1) = 3
  !$acc end serial
  !$acc serial attach(g%view) present(g)
  g%view(1) = 5
  !$acc end serial
  !$acc exit data detach(g%view)
  !$acc end data
  print line, 'swapped', first, second

  !$acc data copyout(g%fixed, g%other)
  !$acc parallel loop
  do i = 1, g%n - 1
    g%fixed(i - 1) = 2
    g%other(i) = 3
    g%cells(i) = 2
    g%cells(4) = 2
  end do
  !$acc end data
  print line, 'without parent', sum(g%cells), sum(g%fixed), sum(g%other)

  allocate(many(2))
  !$acc enter data copyin(many)
  do i = 1, 2
    many(i)%n = 1
    many(i)%cells = [i]
    !$acc update device(many(i)%n)
    !$acc enter data copyin(many(i)%cells)
  end do
  !$acc parallel loop default(present)
  do i = 1, 2
    call scale(many(i))
  end do
  !$acc update self(many(1)%cells, many(2)%cells)
  print line, 'objects', many(1)%cells, many(2)%cells
end program

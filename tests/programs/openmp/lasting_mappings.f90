! Mappings that are left for the program's end, or that end before their storage does, are not errors.
! flags: -fopenmp
! prints: 6 7
module state
  implicit none
  real, allocatable :: field(:)
contains
  subroutine enter(a)
    real :: a(:)
    !$omp target enter data map(to: a)
  end subroutine

  subroutine step(total)
    integer :: total
    real :: work(3)
    real, allocatable :: scratch(:)
    real, save :: history(2)
    allocate(scratch(3), source=1.0)
    work = 1
    call enter(work)
    !$omp target enter data map(to: scratch, history)
    !$omp target map(from: total)
    total = nint(sum(work) + sum(scratch))
    !$omp end target
    !$omp target exit data map(delete: work, scratch)
  end subroutine
end module

program lasting_mappings
  use state
  implicit none
  integer :: total, table(7)
  allocate(field(5))
  !$omp target enter data map(alloc: field, table)
  call step(total)
  call step(total)
  print *, total, size(table)
end program

! Storage ends in four ways while it is mapped.
! flags: -fopenmp
module helpers
  implicit none
  type :: mesh
    real, allocatable :: nodes(:)
  end type
contains
  subroutine enter(a, n)
    integer :: n
    real :: a(n)
    !$omp target enter data map(to: a)
  end subroutine

  subroutine returns_early()
    real :: work(16)
    work = 0
    call enter(work, 16)
  end subroutine ! finding: stale-mapping 1
end module

program stale_mappings
  use helpers
  implicit none
  real, allocatable :: freed(:), regrown(:)
  type(mesh), allocatable :: whole
  allocate(freed(100), regrown(200), whole)
  allocate(whole%nodes(300))
  !$omp target enter data map(alloc: freed(11:20), regrown)
  call enter(whole%nodes, 300)
  call returns_early()
  deallocate(freed) ! finding: stale-mapping 1
  regrown = [1.0, 2.0] ! finding: stale-mapping 1
  deallocate(whole) ! finding: stale-mapping 1
end program

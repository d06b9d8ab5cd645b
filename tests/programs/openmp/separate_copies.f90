! Only what a clause copies back reaches the host.
! flags: -fopenmp
! prints: 1 5 9 F
! prints: 1
! prints: 8
! prints: 8 40
module tables
  implicit none
  integer :: factor = 2
  !$omp declare target(factor)
contains
  integer function scaled(n)
    integer, intent(in) :: n
    !$omp declare target
    scaled = factor * n
  end function
end module

program separate_copies
  use omp_lib
  use tables
  implicit none
  integer :: sent(4), fetched(4), both(4), i
  integer, allocatable :: kept(:)
  logical :: on_host
  sent = 1; fetched = 1; both = 4
  !$omp target map(to: sent) map(from: fetched, on_host)
  sent = 5
  fetched = sent
  both = both + sent
  on_host = omp_is_initial_device()
  !$omp end target
  print *, sent(1), fetched(1), both(1), on_host

  allocate(kept(10), source=1)
  !$omp target enter data map(to: kept)
  factor = 100
  !$omp target teams distribute parallel do
  do i = 1, size(kept)
    kept(i) = scaled(i)
  end do
  print *, kept(4)
  !$omp target update from(kept(4:4)) nowait
  !$omp taskwait
  print *, kept(4)
  factor = 8
  !$omp target update to(factor)
  !$omp target
  kept(5) = scaled(5)
  !$omp end target
  !$omp target exit data map(from: kept)
  print *, kept(4:5)
  deallocate(kept)
end program

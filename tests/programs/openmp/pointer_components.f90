! An implicit map takes what an object owns, and nothing behind its pointers.
! flags: -fopenmp
! prints: 3 T
! prints: 3
! prints: 4
! prints: 4
program pointer_components
  implicit none
  type :: cell
    integer, allocatable :: payload(:)
  end type
  type :: grid
    integer :: number
    integer, allocatable :: own(:)
    integer, pointer :: lent(:)
    type(cell), pointer :: neighbour
  end type
  type(grid), allocatable :: g
  logical :: has_target
  allocate(g)
  allocate(g%own(100), g%lent(5000), g%neighbour)
  allocate(g%neighbour%payload(7000), source=3)
  g%number = 2; g%own = 1; g%lent = 4

  !$omp target map(from: has_target)
  g%own(1) = g%own(1) + g%number
  has_target = associated(g%lent) .and. size(g%lent) == 5000
  !$omp end target
  print *, g%own(1), has_target

  !$omp target
  g%own(2) = g%neighbour%payload(1) ! finding: unmapped-pointer 1
  !$omp end target
  print *, g%own(2)

  !$omp target map(g, g%own, g%lent(11:20))
  g%own(3) = g%lent(11)
  !$omp end target
  print *, g%own(3)
  print *, g%lent(11)
end program

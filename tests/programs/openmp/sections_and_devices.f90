! Sections of three dimensions, a pointer that is only copied, and a change of the default device.
! flags: -fopenmp
! prints: 3 3 3
! prints: 6 6 6
! prints: T
! prints: 2
program sections_and_devices
  use omp_lib
  implicit none
  type :: holder
    integer, pointer :: values(:)
  end type
  integer, allocatable :: cube(:, :, :)
  type(holder) :: first, second
  integer :: counter(1)
  allocate(cube(3, 4, 5), source=0)
  !$omp target map(cube(:, 2, 4))
  cube(:, 2, 4) = 3
  !$omp end target
  print *, cube(:, 2, 4)
  call double(cube, 3, 4, 5)
  print *, cube(:, 2, 4)

  allocate(first%values(4))
  !$omp target map(to: first) map(from: second)
  second%values => first%values
  !$omp end target
  print *, associated(second%values, first%values)

  counter = 1
  !$omp target data map(counter)
  !$omp target
  counter = 2
  !$omp end target
  call omp_set_default_device(1)
  !$omp end target data
  print *, counter
contains
  subroutine double(a, nx, ny, nz)
    integer :: nx, ny, nz, a(nx, ny, nz), i
    !$omp target map(a(:, 2, 4))
    do i = 1, nx
      a(i, 2, 4) = 2 * a(i, 2, 4)
    end do
    !$omp end target
  end subroutine
end program

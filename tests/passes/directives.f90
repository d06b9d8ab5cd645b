module directives
  type :: grid
    real, allocatable :: own(:)
    real, pointer :: lent(:)
  end type
contains
  subroutine maps_implicitly(g)
    type(grid), allocatable :: g
    !$omp target
    g%own(1) = 1
    !$omp end target
  end subroutine

  subroutine asks_for_pointer(address)
    use iso_c_binding
    type(c_ptr) :: address
    !$omp target data use_device_ptr(address)
    call takes(address)
    !$omp end target data
  end subroutine

  subroutine enters_local()
    real :: mapped(4), unseen(4)
    unseen(1) = 0
    !$omp target enter data map(to: mapped)
  end subroutine
end module

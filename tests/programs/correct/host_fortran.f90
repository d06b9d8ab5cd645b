! Ordinary Fortran goes through the same pipeline with unchanged results.
! prints: 12.0 circle 3 abcabc 24 T 2.0
module shapes
  implicit none
  type, abstract :: figure
  contains
    procedure(measure), deferred :: area
  end type
  type, extends(figure) :: circle
    real :: radius
    character(:), allocatable :: label
  contains
    procedure :: area
  end type
  abstract interface
    real function measure(self)
      import
      class(figure), intent(in) :: self
    end function
  end interface
contains
  real function area(self)
    class(circle), intent(in) :: self
    area = 3 * self%radius**2
  end function
  integer function rank_of(a)
    real :: a(..)
    select rank (a)
    rank (3)
      rank_of = 3
    rank default
      rank_of = -1
    end select
  end function
  function doubled(text)
    character(*) :: text
    character(2 * len(text)) :: doubled
    doubled = text // text
  end function
  integer function apply(f)
    interface
      integer function f()
      end function
    end interface
    apply = f()
  end function
end module
program host_fortran
  use, intrinsic :: ieee_arithmetic
  use iso_fortran_env, only: real64
  use shapes
  implicit none
  class(figure), allocatable :: thing
  real :: cube(2, 3, 4)
  complex(real64) :: z
  integer :: i
  namelist /all/ i
  thing = circle(2.0, 'circle')
  do concurrent (i = 1:4)
    cube(:, :, i) = 1
  end do
  where (cube < 0) cube = 0
  z = (2, 0)
  select type (thing)
  type is (circle)
    print '(f0.1, 1x, a, 1x, i0, 1x, a, 1x, i0, 1x, l1, 1x, f0.1)', thing%area(), thing%label, rank_of(cube), &
        doubled('abc'), apply(count_cells), ieee_is_finite(cube(1, 1, 1)), real(z**1.0_real64)
  end select
contains
  integer function count_cells()
    count_cells = nint(sum(cube))
  end function
end program

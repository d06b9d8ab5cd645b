! Defines the subroutine NAME, which assigns sections of FROM_TYPE to sections of TO_TYPE.
! VALUE(n) gives an element of FROM_TYPE. The first case leaves out only the edges of the arrays.
subroutine NAME(extents, case_count)
  use random_sections
  implicit none
  integer, intent(in) :: extents(4), case_count
  TO_TYPE, allocatable, dimension(:, :, :, :) :: expected, actual, host
  FROM_TYPE, allocatable :: source(:, :, :, :)
  TO_TYPE, device, allocatable :: to_d(:, :, :, :)
  FROM_TYPE, device, allocatable :: from_d(:, :, :, :)
  FROM_TYPE, pinned, allocatable :: from_pinned(:, :, :, :)
  FROM_TYPE :: scalar
  type(triplet) :: t(4), f(4)
  integer :: n, i, form
  source = reshape([(VALUE(i), i = 1, product(extents))], extents)
  allocate(from_pinned, source=source)
  expected = source
  host = expected
  actual = expected
  from_d = source
  to_d = expected
  do n = 1, case_count
    do form = 1, 6
      do i = 1, 4
        call draw_triplets(extents(i), t(i), f(i))
        if (n == 1) t(i) = triplet(min(2, 4 - mod(i, 4)), extents(i), 1)
        if (n == 1) f(i) = triplet(1, extents(i) - t(i)%first + 1, 1)
      end do
      select case (form)
      case (1)
        to_d(SECTION(t)) = from_d(SECTION(f))
        expected(SECTION(t)) = source(SECTION(f))
      case (2)
        to_d(SECTION(t)) = to_d(SECTION(f))
        expected(SECTION(t)) = expected(SECTION(f))
      case (3)
        to_d(SECTION(f)) = source(SECTION(t))
        expected(SECTION(f)) = source(SECTION(t))
      case (4)
        i = draw(0, 99)
        scalar = VALUE(i)
        to_d(SECTION(t)) = scalar
        expected(SECTION(t)) = scalar
      case (5)
        to_d(SECTION(t)) = from_pinned(SECTION(f))
        expected(SECTION(t)) = source(SECTION(f))
      case (6)
        actual(:, :, :, :) = host
        actual(SECTION(t)) = from_d(SECTION(f))
        host(SECTION(t)) = source(SECTION(f))
        call check(all(actual == host), 'download', n)
      end select
      actual = to_d
      call check(all(actual == expected), 'assignment', 10 * n + form)
    end do
  end do
end subroutine
#undef NAME
#undef TO_TYPE
#undef FROM_TYPE
#undef VALUE

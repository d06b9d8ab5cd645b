! What a region does with scalars, private data and each kind of dummy argument.
! flags: -fopenacc
! prints: scalars 1 2 3 4 5
! prints: reductions 15 16 10 10
! prints: private 3 33 3 3 1
! prints: on the host 1 3 21
! prints: dummies 12 8 4 ab 1
! prints: dummies 24 16 8 ab 0
! prints: pointer 3 7
module acc_dummies
  implicit none
  character(*), parameter :: line = '(a, *(1x, g0))'
contains
  subroutine privates(n, work, shaped, on_device)
    integer :: n, work(n), shaped(0:), i, out(3), k
    logical :: on_device
    integer, allocatable :: scratch(:)
    allocate(scratch(n), source=1)
    k = 1
    !$acc parallel firstprivate(shaped) copyout(out) if(on_device)
    k = 5
    shaped(0) = k
    !$acc loop private(work, scratch)
    do i = 1, 3
      work = i
      scratch(:) = 2
      out(i) = merge(work(n) + scratch(1), 0, on_device) + sum(shaped)
    end do
    !$acc end parallel
    if (on_device) print line, 'private', sum(work), sum(out), sum(shaped), sum(scratch), k
    if (.not. on_device) print line, 'on the host', k, sum(shaped), sum(out)
  end subroutine

  subroutine double(n, strided, sized, assumed, text, extra, more)
    integer :: n, strided(:), sized(-1:n - 2), assumed(*), i, count
    integer, optional :: extra, more(:)
    character(*) :: text
    !$acc data copy(assumed(2:3))
    !$acc kernels
    do i = 1, n
      strided(i) = 2 * strided(i)
      sized(i - 2) = 2 * sized(i - 2)
    end do
    assumed(2:3) = 2 * assumed(2:3)
    text(1:1) = 'a'
    count = 0
    if (present(extra) .and. present(more)) count = extra * more(1)
    !$acc end kernels
    !$acc end data
    print line, 'dummies', sum(strided), sum(sized(:n - 2)), sum(assumed(2:3)), text, count
  end subroutine
end module

program acc_variables
  use acc_dummies
  implicit none
  integer :: by_value, copied, named, updated, last, i, total, greatest, sums(2)
  integer :: work(3), shaped(6), strided(4), sized(2), assumed(3)
  integer, target :: matrix(2, 2)
  integer, pointer :: column(:)
  character(2) :: text

  by_value = 1; copied = 1; named = 1; updated = 1
  !$acc data copy(named)
  !$acc parallel
  by_value = 2
  named = by_value + 1
  !$acc atomic update
  updated = updated + 3
  !$acc end parallel
  !$acc end data
  !$acc kernels
  do i = 1, 4
    copied = 2
  end do
  last = i
  !$acc end kernels
  print line, 'scalars', by_value, copied, named, updated, last

  total = 10; greatest = 3; sums = 0
  !$acc serial reduction(+:total)
  total = 5
  !$acc end serial
  !$acc parallel loop reduction(max:greatest) reduction(+:sums)
  do i = 1, 4
    !$acc cache(work(1:2))
    greatest = max(greatest, i * i)
    sums = sums + i
  end do
  print line, 'reductions', total, greatest, sums

  work = 1; shaped = 1
  call privates(3, work, shaped(::2), .true.)
  call privates(3, work, shaped(::2), .false.)

  strided = 3; sized = 2; assumed = 1; text = 'xb'
  call double(2, strided(::2), sized, assumed, text, 1, [1])
  call double(2, strided(::2), sized, assumed, text)

  matrix = reshape([1, 2, 3, 4], [2, 2])
  !$acc parallel loop private(column)
  do i = 1, 2
    column => matrix(:, i)
    sums(i) = column(1) + column(2)
  end do
  print line, 'pointer', sums
end program

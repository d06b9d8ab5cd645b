! `checked CASE SIDE` prints the CPU seconds for each cell of one sweep. Without CUDA, it is the serial
! form that the peers check.
#ifdef _CUDA
#define LAUNCH(grid, block) <<<grid, block>>>
#else
#define LAUNCH(grid, block)
#endif

module sweeps
  implicit none
  integer, parameter :: tile = 32, rows = 8
contains
#ifdef _CUDA
  attributes(global) subroutine stencil(new, old)
    real :: new(:, :), old(:, :)
    integer :: i, j
    i = (blockIdx%x - 1) * blockDim%x + threadIdx%x
    j = (blockIdx%y - 1) * blockDim%y + threadIdx%y
    if (i > 1 .and. j > 1 .and. i < size(old, 1) .and. j < size(old, 2)) &
      new(i, j) = 0.2 * (old(i, j) + old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))
  end subroutine

  attributes(global) subroutine turn(new, old)
    real :: new(:, :), old(:, :)
    real, shared :: held(tile + 1, tile)
    integer :: i, j, k
    i = (blockIdx%x - 1) * tile
    j = (blockIdx%y - 1) * tile
    do k = 0, tile - 1, rows
      held(threadIdx%x, threadIdx%y + k) = old(i + threadIdx%x, j + threadIdx%y + k)
    end do
    call syncthreads()
    do k = 0, tile - 1, rows
      new(j + threadIdx%x, i + threadIdx%y + k) = held(threadIdx%y + k, threadIdx%x)
    end do
  end subroutine
#else
  subroutine stencil(new, old)
    real :: new(:, :), old(:, :)
    integer :: i, j
    do j = 2, size(old, 2) - 1
      do i = 2, size(old, 1) - 1
        new(i, j) = 0.2 * (old(i, j) + old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))
      end do
    end do
  end subroutine

  subroutine turn(new, old)
    real :: new(:, :), old(:, :)
    integer :: i, j
    do j = 1, size(old, 2)
      do i = 1, size(old, 1)
        new(j, i) = old(i, j)
      end do
    end do
  end subroutine
#endif

  subroutine gather(new, old, from, n)
    integer :: n, from(n), i
    real :: new(n), old(n)
    !@cuf attributes(device) :: new, old, from
    !$cuf kernel do <<<*, *>>>
    do i = 1, n
      new(i) = old(from(i)) + 1
    end do
  end subroutine
end module

program checked
  !@cuf use cudafor
  use sweeps
  implicit none
  real, allocatable :: a(:, :), b(:, :)
  integer, allocatable :: from(:), scattered(:)
  !@cuf attributes(device) :: a, b, from
  character(32) :: case, text
  integer :: n, i, repetitions
  real(8) :: start, finish
  call get_command_argument(1, case)
  call get_command_argument(2, text)
  read (text, *) n
  repetitions = max(2**22 / n**2, 1)
  allocate(a(n, n), b(n, n), from(n * n), scattered(n * n))
  do i = 1, n * n
    scattered(i) = int(mod(i * 2654435761_8, int(n * n, 8))) + 1
  end do
  a = 1; b = 1; from = scattered
  call sweep(a, b)
  !@cuf i = cudaDeviceSynchronize()
  call cpu_time(start)
  do i = 1, repetitions
    call sweep(b, a)
    call sweep(a, b)
  end do
  !@cuf i = cudaDeviceSynchronize()
  call cpu_time(finish)
  print *, (finish - start) / (2 * repetitions) / n**2
contains
  subroutine sweep(new, old)
    real :: new(:, :), old(:, :)
    !@cuf attributes(device) :: new, old
    contiguous :: new, old
    select case (case)
    case ('stencil')
      call stencil LAUNCH(dim3(n / tile, n / rows, 1), dim3(tile, rows, 1)) (new, old)
    case ('transpose')
      call turn LAUNCH(dim3(n / tile, n / tile, 1), dim3(tile, rows, 1)) (new, old)
    case ('gather')
      call gather(new, old, from, n * n)
    end select
  end subroutine
end program

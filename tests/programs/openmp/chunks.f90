! A chunk size says which thread gets each iteration, and holds for its own loop alone.
! flags: -fopenmp
! prints: 0 0 1 1 0 0 1 1
! prints: 0 0 0 0 1 1 1 1
! prints: 0 1 0 1 0 1 0 1
program chunks
  use omp_lib
  implicit none
  integer :: in_pairs(8), in_halves(8), in_turn(8), i
  !$omp target parallel num_threads(2)
  !$omp do schedule(static, 2)
  do i = 1, 8
    in_pairs(i) = omp_get_thread_num()
  end do
  !$omp do schedule(static)
  do i = 1, 8
    in_halves(i) = omp_get_thread_num()
  end do
  !$omp end target parallel
  !$omp target teams distribute parallel do num_threads(2) schedule(static, 1)
  do i = 1, 8
    in_turn(i) = omp_get_thread_num()
  end do
  print '(8i2)', in_pairs, in_halves, in_turn
end program

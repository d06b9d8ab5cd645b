! Teams, threads, reductions and barriers in a region, also one that a host team's threads start.
! flags: -fopenmp
! prints: 500500 1001 1000
! prints: 5050 5050 5050
program parallel_regions
  implicit none
  integer :: a(1000), b(1000), total, i, k, sums(3)
  total = 0
  !$omp target teams distribute parallel do num_teams(16000) reduction(+: total) map(from: a)
  do i = 1, 1000
    a(i) = i
    total = total + i
  end do
  !$omp target parallel num_threads(3)
  !$omp do
  do i = 1, 1000
    b(i) = a(i) + 1
  end do
  !$omp do
  do i = 1, 1000
    a(i) = b(1001 - i)
  end do
  !$omp end target parallel
  print *, total, a(1:2)

  !$omp parallel do num_threads(3) private(total)
  do k = 1, 3
    total = 0
    !$omp target teams distribute reduction(+: total)
    do i = 1, 100
      total = total + i
    end do
    sums(k) = total
  end do
  print *, sums
end program

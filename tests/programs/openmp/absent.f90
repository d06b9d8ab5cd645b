! flags: -fopenmp -fopenmp-version=52
program absent
  implicit none
  real :: a(100), b(100)
  a = 0
  !$omp target data map(to: a)
  !$omp target map(present, to: a)
  a(1) = 1
  !$omp end target
  !$omp target map(present, to: b) ! finding: not-present 1
  b(1) = 1
  !$omp end target
  !$omp end target data
end program

! A region asks for more of an array than an earlier directive has mapped.
! flags: -fopenmp
program partly_present
  implicit none
  real :: a(100)
  a = 0
  !$omp target enter data map(to: a(1:10))
  !$omp target map(tofrom: a(6:50)) ! finding: not-present 1
  a(6) = 1
  !$omp end target
end program

! No heat leaves the rod, so the total should stay at 100. This application has three bugs on
! purpose, which docs/walkthrough.md finds and fixes.
program main
  use cudafor
  use rod
  implicit none
  integer, parameter :: cells = 100
  real, device :: heat(cells)
  real, pinned, allocatable :: snapshot(:)
  integer(cuda_stream_kind) :: stream
  integer :: step, status

  allocate(snapshot(cells), source=0.0)
  status = cudaStreamCreate(stream)
  heat = 1
  do step = 1, 200
    call advance(heat)
  end do
  status = cudaMemcpyAsync(snapshot, heat, cells, stream=stream)
  print '(a, f5.1)', 'total heat: ', sum(snapshot)
end program

! The device has its own copy: each line differs from what shared memory would print.
! flags: -fopenacc
! prints: structured 8 16 16
! prints: counts 8 8 24 F
! prints: finalize T F 32
! prints: sections 1 1 5 5 5 1 1 1
! prints: two sections 7 7 1 1 1 9 9 1
! prints: rows 2 0 2 0 2 0
! prints: interleaved 4 5 4 5 4 5
! prints: both clauses 16
! prints: conditions 8 16 F 8
! prints: absent 0 T
! prints: zero 8
! prints: routines T F 8 24 T F
! prints: own memory 16 F
program acc_data
  use openacc
  use iso_c_binding
  implicit none
  character(*), parameter :: line = '(a, *(1x, g0))'
  integer, target :: a(8), m(2, 3)
  integer :: i, seen(3), none(0)
  integer, pointer :: x(:), y(:)
  logical :: yes, was(2)
  type(c_ptr) :: device
  yes = command_argument_count() == 0

  a = 1
  !$acc data copyin(a)
  !$acc parallel loop
  do i = 1, 8
    a(i) = 2
  end do
  seen(1) = sum(a)
  !$acc update self(a) async(1)
  !$acc wait
  seen(2) = sum(a)
  !$acc kernels
  a = 3
  !$acc end kernels
  !$acc end data
  print line, 'structured', seen(:2), sum(a)

  a = 1
  !$acc enter data copyin(a)
  !$acc enter data create(a)
  !$acc data copy(a)
  !$acc serial
  a = a + 2
  !$acc end serial
  !$acc exit data copyout(a)
  !$acc end data
  seen(1) = sum(a)
  !$acc data copy(a)
  !$acc exit data copyout(a)
  seen(2) = sum(a)
  !$acc end data
  print line, 'counts', seen(:2), sum(a), acc_is_present(a)

  !$acc enter data copyin(a)
  !$acc enter data copyin(a)
  !$acc kernels default(present)
  a = 4
  !$acc end kernels
  was(1) = acc_is_present(a)
  !$acc exit data copyout(a) finalize
  !$acc exit data delete(a)
  print line, 'finalize', was(1), acc_is_present(a), sum(a)

  a = 1
  !$acc enter data create(a(3:5))
  !$acc parallel loop
  do i = 3, 5
    a(i) = 5
  end do
  !$acc exit data copyout(a(3:5))
  print line, 'sections', a

  a = 1
  !$acc enter data create(a(1:2), a(6:7))
  !$acc kernels present(a(6:7))
  a(6:7) = 9
  !$acc end kernels
  !$acc data present(a(1:2))
  !$acc kernels
  a(1:2) = 7
  !$acc end kernels
  !$acc end data
  !$acc exit data copyout(a(1:2), a(6:7))
  print line, 'two sections', a

  m = 0
  !$acc data create(m)
  !$acc kernels
  m = 2
  !$acc end kernels
  !$acc update self(m(1:1, :))
  !$acc end data
  print line, 'rows', m

  x => m(1, :)
  y => m(2, :)
  !$acc parallel loop
  do i = 1, 3
    x(i) = 4
    y(i) = 5
  end do
  print line, 'interleaved', m

  a = 1
  x => a
  !$acc parallel loop copyout(x) copyin(a)
  do i = 1, 8
    x(i) = a(i) + 1
  end do
  print line, 'both clauses', sum(a)

  a = 1
  !$acc enter data copyin(a) if(yes)
  !$acc kernels if(yes)
  a = 5
  !$acc end kernels
  seen(1) = sum(a)
  !$acc kernels if(.not. yes)
  a = 2
  !$acc end kernels
  !$acc update self(a) if(.not. yes)
  seen(2) = sum(a)
  !$acc exit data delete(a)
  !$acc update self(a) if_present
  !$acc data copyin(a) if(.not. yes)
  was(1) = acc_is_present(a)
  !$acc kernels
  a = 1
  !$acc end kernels
  !$acc end data
  print line, 'conditions', seen(:2), was(1), sum(a)

  !$acc serial no_create(a) copy(none) copyout(i, was)
  i = size(none)
  if (.not. yes) a(1) = none(i)
  was = acc_on_device(acc_device_not_host)
  !$acc end serial
  print line, 'absent', i, was(1) .and. acc_on_device(acc_device_host)

  !$acc kernels copyout(zero: a)
  a = a + 1
  !$acc end kernels
  print line, 'zero', sum(a)

  call acc_copyin(a(1), 32)
  was = [acc_is_present(a(2:3)), acc_is_present(a, 36)]
  !$acc kernels present(a)
  a = 3
  !$acc end kernels
  seen(1) = sum(a)
  call acc_update_self_async(a, 1)
  yes = c_associated(acc_hostptr(acc_deviceptr(a(2))), c_loc(a(2)))
  call acc_delete(a)
  print line, 'routines', was, seen(1), sum(a), yes, acc_is_present(a)

  device = acc_malloc(c_sizeof(a))
  call acc_memcpy_to_device(device, a, 32)
  call c_f_pointer(device, x, [8])
  !$acc kernels deviceptr(x)
  x = x - 1
  !$acc end kernels
  call acc_map_data(a, device, 32)
  !$acc update self(a)
  call acc_unmap_data(a)
  call acc_free(device)
  print line, 'own memory', sum(a), acc_is_present(a)
end program

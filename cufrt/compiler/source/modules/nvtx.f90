! NVIDIA's ranges for a profiler. Programs that use them build, and the ranges are not recorded.
module nvtx
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: nvtxRangeId, nvtxStartRange, nvtxEndRange, nvtxRangeStart, nvtxRangeEnd
  public :: nvtxRangePush, nvtxRangePushA, nvtxRangePop, nvtxMark

  type, bind(c) :: nvtxRangeId
    integer(c_int64_t) :: id
  end type

  interface
    subroutine nvtxStartRange(label, colour) bind(c, name="cufrt_ignore_range")
      import
      character(len=*), intent(in) :: label
      integer(c_int), intent(in), optional :: colour
    end subroutine
    subroutine nvtxEndRange() bind(c, name="cufrt_ignore_range_end")
    end subroutine
    type(nvtxRangeId) function nvtxRangeStart(label, colour) bind(c, name="cufrt_ignore_named_range")
      import
      character(len=*), intent(in) :: label
      integer(c_int), intent(in), optional :: colour
    end function
    subroutine nvtxRangeEnd(range) bind(c, name="cufrt_ignore_named_range_end")
      import
      type(nvtxRangeId), intent(in) :: range
    end subroutine
    subroutine nvtxRangePush(label) bind(c, name="cufrt_ignore_push")
      character(len=*), intent(in) :: label
    end subroutine
    subroutine nvtxRangePop() bind(c, name="cufrt_ignore_pop")
    end subroutine
    subroutine nvtxMark(label) bind(c, name="cufrt_ignore_mark")
      character(len=*), intent(in) :: label
    end subroutine
  end interface
  interface nvtxRangePushA
    procedure nvtxRangePush
  end interface
end module

/* See before_main.h. From glibc 2.34 on, the outermost stack frames identify the caller:
 *   a library's constructor    the dynamic loader, ...
 *   the program's constructor  _start, __libc_start_main, the constructor, ...
 *   main                       _start, __libc_start_main, a helper in libc, main, ... */
#include "before_main.h"

#include "../device/base.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>
#include <sys/auxv.h>

static Dl_info resolve_address(void *address) {
  Dl_info info = {0};
  dladdr(address, &info);
  return info;
}

bool is_before_main(void) {
  if (!__GLIBC_PREREQ(2, 34))
    exit_with_error("EMULATOR_FORBID_START_BEFORE_MAIN requires glibc 2.34");
  void *frames[1024];
  size_t count = backtrace(frames, LENGTH(frames));
  if (count < 3 || count == LENGTH(frames))
    return false;
  Dl_info second = resolve_address(frames[count - 2]), third = resolve_address(frames[count - 3]);
  if ((unsigned long)second.dli_fbase == getauxval(AT_BASE))
    return true;
  bool is_first_thread = second.dli_sname && !strcmp(second.dli_sname, "__libc_start_main");
  return is_first_thread && third.dli_fbase != second.dli_fbase;
}

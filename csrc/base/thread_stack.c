#include "base/thread_stack.h"

const char *get_thread_stack_end(const void *address) {
  static THREAD_LOCAL void *low;
  static THREAD_LOCAL size_t bytes;
  pthread_attr_t attributes;
  if (UNLIKELY(!low) && !pthread_getattr_np(pthread_self(), &attributes)) {
    pthread_attr_getstack(&attributes, &low, &bytes);
    pthread_attr_destroy(&attributes);
  }
  return (uintptr_t)address - (uintptr_t)low < bytes ? (char *)low + bytes : NULL;
}

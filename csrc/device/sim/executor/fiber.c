#include "device/sim/executor/fiber.h"

#include <sys/mman.h>

enum { STACK_BYTES = 640 << 10, CACHE_LINE_BYTES = 64 };

/* What switch_fiber() pops, and then a null return address that ends the call stack. */
typedef struct {
  void *r15, *r14, *r13, *r12, *rbx, *rbp, *resume_address, *return_address;
} InitialFrame;

__asm__(".text\n.hidden switch_fiber\n.globl switch_fiber\n.type switch_fiber,@function\n"
        "switch_fiber:\n"
        "push %rbp\npush %rbx\npush %r12\npush %r13\npush %r14\npush %r15\n"
        "mov %rsp,(%rdi)\nmov %rsi,%rsp\n"
        "pop %r15\npop %r14\npop %r13\npop %r12\npop %rbx\npop %rbp\nret\n");

/* Jumps to the function in r12, with the argument in rbx. */
void enter_fiber(void);
__asm__(".text\n.hidden enter_fiber\n.globl enter_fiber\n.type enter_fiber,@function\n"
        "enter_fiber:\n"
        "mov %rbx,%rdi\njmp *%r12\n");

char *allocate_fiber_stack(unsigned index) {
  char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, SYSTEM_PAGE_BYTES, PROT_NONE))
    return NULL;
  /* Staggered, so that the tops of the stacks do not all compete for one cache set. */
  return stack + STACK_BYTES - index * 5 % 1024 * CACHE_LINE_BYTES;
}

void *create_fiber(char *stack_top, void (*function)(void *), void *argument) {
  InitialFrame *frame = (InitialFrame *)stack_top - 1;
  frame->r12 = (void *)function;
  frame->rbx = argument;
  frame->resume_address = (void *)enter_fiber;
  frame->return_address = NULL;
  return frame;
}

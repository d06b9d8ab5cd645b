/* The running thread's local memory: a range for each frame and each `alloca`. */
#pragma once
#include <stdint.h>

uint64_t stack_allocate(int line, uint64_t bytes, uint64_t alignment);
uint64_t stack_save(void);
/* Frees every range allocated since `stack_save` returned `saved`. */
void stack_restore(uint64_t saved);

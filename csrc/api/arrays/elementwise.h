/* Assignments that one processor performs by itself, with one built-in kernel. */
#pragma once
#include "api/arrays/layout.h"
#include "api/arrays/operation.h"

/* The loops of an assignment, with the bytes of an element as the innermost one. `from` is a scalar
 * or has the shape of `to`. */
void build_byte_nest(Nest *nest, const Descriptor *to, const Descriptor *from);

/* Copies or converts. `from` is a scalar or has the shape of `to`, and the two do not overlap. */
int assign_elementwise(Operation *operation, int processor, const Descriptor *to,
                       const Descriptor *from);

/* True if fill_with_value() can pass the element at `value` in the kernel's parameters. */
bool can_fill_with_value(const Descriptor *to, const char *value);

/* Gives each element of `to` the bytes at `value`, which is in host memory. */
int fill_with_value(Operation *operation, Operand to, const char *value);

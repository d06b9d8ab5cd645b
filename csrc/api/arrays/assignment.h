/* Assignment between arrays in any two memory spaces. Data crosses the bus only if the two sides
 * have different processors, and then as one copy. */
#pragma once
#include "api/arrays/operation.h"

/* `from` is a scalar or has as many elements as `to`, and check_conversion() accepts the pair.
 * Derived types are copied as bytes. The commands may still be queued when this returns. */
int assign_array(Operation *operation, Operand to, Operand from);

/* Copies `*operand` to a new `temporary` on `processor`, with the type of `element`, and makes
 * `*operand` refer to that. */
int move_to_temporary(Operation *operation, Operand *operand, Temporary *temporary, int processor,
                      const Descriptor *element);

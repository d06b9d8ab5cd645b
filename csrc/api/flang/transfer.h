/* Copies between arrays in any two memory spaces. */
#pragma once
#include "base/descriptor.h"

/* Assigns `from` to `to`. A scalar `from` is broadcast; otherwise the element counts must be
 * equal. */
int transfer_array(const Descriptor *to, const Descriptor *from);

/* Calls transfer_array(), and exits if it fails. Under audit, an invalid assignment is recorded and
 * skipped. */
void transfer_or_die(const Descriptor *to, const Descriptor *from);

/* Makes a contiguous host copy of `from` in `*packed`. The caller frees its data, even after a
 * failure. */
int fetch_packed(const Descriptor *from, DescriptorCopy *packed);

/* Makes the device copy of an allocatable's or a POINTER's descriptor point to the device copy of
 * its data. The caller of each function must hold `openacc_lock`. */
#pragma once
#include "api/openacc/directive.h"

bool is_pointer_present(const Descriptor *pointer);

/* Returns false if there is nothing to attach: the descriptor or its data is not present. */
bool attach_pointer(const Clause *clause, Site site);
void detach_pointer(const Clause *clause, Site site);

/* Returns the range of one attached descriptor that overlaps `range`, or an empty range. */
ByteRange attachment_find_overlapping(const Mapping *mapping, ByteRange range);
void attachments_clear(Mapping *mapping);

/* Returns the base address for device code of `array`, all or part of which is in `mapping`. */
char *get_device_base(const Mapping *mapping, const Descriptor *array);

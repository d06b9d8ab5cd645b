/* Device copies of host data, and the transfers between the two. Each transfer is complete when it
 * returns, and is counted for the directive at `site`. A failure stops the program. */
#pragma once
#include "api/openacc/directive.h"

typedef enum { TO_DEVICE, TO_HOST } Direction;

char *copy_allocate(size_t bytes, Site site);
void copy_free(void *device, Site site);

void copy_bytes(void *device, void *host, size_t bytes, Direction direction, Site site);

/* `device` and `host` must have the same shape. */
void copy_elements(const Descriptor *device, const Descriptor *host, Direction direction,
                   Site site);

/* Transfers the data of `clause`. An attached descriptor keeps its value on both the host and the
 * device. */
void copy_clause(const Clause *clause, const Mapping *mapping, Direction direction, Site site);
void zero_clause(const Clause *clause, const Mapping *mapping, Site site);

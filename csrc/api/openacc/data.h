/* OpenACC's data actions: reference counts, and the device copies that they keep alive.
 * A failure stops the program, with the directive's site. */
#pragma once
#include "api/openacc/copies.h"

/* A construct holds a structured reference. ENTER DATA and the routines take dynamic ones. */
typedef enum { STRUCTURED, DYNAMIC } Lifetime;

void data_enter(Directive *directive, Lifetime lifetime);
void data_exit(Directive *directive, Lifetime lifetime);
void data_update(const Directive *directive);

/* The caller of these two must hold `openacc_lock`. find_acc_mapping() returns any mapping that
 * overlaps `range`, or NULL. */
Mapping *find_acc_mapping(ByteRange range);
void data_delete(Mapping *mapping, Site site);

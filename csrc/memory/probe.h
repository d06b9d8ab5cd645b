/* Looks up addresses in the ledger, and checks for uses of freed memory. */
#pragma once
#include "base/core.h"

/* Returns a probe result in which only the fields that come from the ledger are set. */
cufrt_probe_result ledger_look_up(const void *address);

/* Raises `report`, completed with the cause and the sites, if `address` is in freed memory. */
int check_not_freed(const void *address, ErrorReport *report);

/* Calls check_not_freed() for a use of `address` by host code at the current site. */
int check_host_use(const void *address);

/* Records that the site's descriptor was passed to a kernel by value, and so has no address to
 * probe. */
void observe_parameter(const char *file, int line);

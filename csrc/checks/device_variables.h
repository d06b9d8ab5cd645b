/* The device copies of module variables: their addresses, and what their descriptors hold. */
#pragma once
#include "checks/symbols.h"
#include "device/device.h"

/* Stores the address of the current device's copy of the variable at `host`. CUDA is asked once for
 * each device and reset. Returns 0, or a CUDA error with cufrt_error() set. */
int get_variable_device_address(const void *host, void **address);

/* Returns the variable whose device copy contains `address`, or NULL. Finds only the copies whose
 * address get_variable_device_address() has returned. */
Variable *find_variable_on_device(const void *address, MemoryLocation *location);

/* Copies the descriptor at `host` to its device copy, unless the device copy already has that
 * value. */
int sync_global_descriptor(void *host);

/* Call when `device` has been reset. */
void invalidate_device_variables(int device);

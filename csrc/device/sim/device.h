/* A simulated device, and the table of them: the simulator's only mutable global. */
#pragma once
#include "device/sim/host_thread.h"
#include "device/sim/sanitizer/state.h"
#include "device/sim/stream.h"

/* The kernels and module variables that the program has registered. */
typedef struct {
  struct Image *images;
  void *symbols;               /* a search tree, by host address */
  int64_t static_shared_bytes; /* how much of each block's shared area the images have reserved */
} ModuleTable;

struct SimDevice {
  int ordinal;
  /* Recursive. Commands run on whichever host thread waits for them, which holds this lock. */
  Lock lock;
  /* After a kernel has failed, every call that involves the device returns this, until a reset. */
  CuError sticky_error;
  size_t limits[8]; /* by cudaLimit */
  Memory memory;
  Scheduler scheduler;
  Sanitizer sanitizer;
  Worker *worker; /* NULL until start_sim_device() */
  ModuleTable modules;
  void *streams, *events;  /* search trees of the handles that the program holds */
  void *registered_ranges; /* a search tree of the extents that cudaHostRegister() has pinned */
};

/* A program's constructors register their images before start_sim_device(), which keeps them. */
extern SimDevice sim_devices[DEVICE_COUNT];

static inline SimDevice *get_current_device(void) {
  return &sim_devices[sim_host_thread.device_ordinal];
}

/* Starts `device`, unless that is done. Returns 0, or an error code with cufrt_error() set. */
int start_sim_device(SimDevice *device);

/* Runs the pending commands, frees all memory, streams and events, and clears the sticky error. */
void reset_sim_device(SimDevice *device);

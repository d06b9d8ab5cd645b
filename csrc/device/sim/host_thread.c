#include "device/sim/host_thread.h"

THREAD_LOCAL HostThread sim_host_thread;

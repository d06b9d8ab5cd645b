/* The function table through which translated code calls the device. */
#include "access.h"
#include "barriers.h"
#include "heap.h"
#include "printing.h"
#include "stack.h"
#include "warps.h"

static const SpecialRegisters *get_special_registers(void) {
  return &current_thread->special_registers;
}
static uint64_t get_parameter_address(int index) { return current_parameters.items[index].address; }
static void trap(int line) { thread_fail(cudaErrorLaunchFailure, line, "trap"); }

static void report_invalid_jump(int line) {
  thread_fail(cudaErrorInvalidPc, line, "the target is not a label or a compatible function");
}

const Machine emulated_machine = {
    .get_special_registers = get_special_registers,
    .read_clock = advance_device_clock,
    .get_parameter_address = get_parameter_address,
    .access_memory = access_yield_and_check,
    .stack_allocate = stack_allocate,
    .stack_save = stack_save,
    .stack_restore = stack_restore,
    .wait_at_barrier = barrier_wait,
    .warp_exchange = warp_exchange,
    .get_active_lanes = warp_get_active_lanes,
    .yield = thread_yield,
    .exit = thread_exit,
    .trap = trap,
    .report_invalid_jump = report_invalid_jump,
    .vprintf = printing_vprintf,
    .fail_assertion = printing_fail_assertion,
    .malloc = heap_malloc,
    .free = heap_free,
};

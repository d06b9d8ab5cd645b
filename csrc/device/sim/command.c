#include "device/sim/command.h"

enum { PARAMETER_ALIGNMENT = 8 };

const Command *create_kernel_command(const KernelLaunch *launch,
                                     const LaunchDescription *description) {
  const KernelFacts *facts = launch->code->facts;
  const int32_t *parameter_bytes = (const int32_t *)(facts + 1);
  size_t parameter_count = (size_t)facts->parameter_count, value_bytes = 0;
  for (size_t i = 0; i < parameter_count; i++)
    value_bytes += ROUND_UP((size_t)parameter_bytes[i], PARAMETER_ALIGNMENT);

  /* One allocation holds the command, its ranges, the parameters' addresses and their values. */
  Command *command =
      allocate_zeroed(sizeof *command + description->array_count * sizeof(MemoryRange) +
                      parameter_count * sizeof(void *) + value_bytes);
  command->kind = COMMAND_KERNEL;
  command->reference_count = 1;
  command->site = description->site;
  command->is_order_checked = checks & CHECK_ORDER;
  command->name = description->kernel ? description->kernel : "";
  command->launch = *launch;
  command->range_count = description->array_count;
  for (size_t i = 0; i < command->range_count; i++)
    command->ranges[i] = (MemoryRange){description->arrays[i], WHOLE_ALLOCATION, .is_read = true,
                                       .is_written = true};

  void **parameters = command->launch.parameters = (void **)&command->ranges[command->range_count];
  char *value = (char *)(parameters + parameter_count);
  for (size_t i = 0; i < parameter_count; i++) {
    parameters[i] = memcpy(value, launch->parameters[i], (size_t)parameter_bytes[i]);
    value += ROUND_UP((size_t)parameter_bytes[i], PARAMETER_ALIGNMENT);
  }
  return command;
}

const Command *create_transfer_command(const Transfer *transfer, bool is_order_checked, Site site) {
  Command *command = allocate_zeroed(sizeof *command + 2 * sizeof(MemoryRange));
  command->kind = transfer->source ? COMMAND_COPY : COMMAND_FILL;
  command->reference_count = 1;
  command->site = site;
  command->is_order_checked = is_order_checked;
  command->transfer = *transfer;
  command->ranges[command->range_count++] =
      (MemoryRange){transfer->destination, get_transfer_span(transfer, transfer->destination_pitch),
                    .is_written = true};
  if (transfer->source)
    command->ranges[command->range_count++] = (MemoryRange){
        transfer->source, get_transfer_span(transfer, transfer->source_pitch), .is_read = true};
  return command;
}

const Command *retain_command(const Command *command) {
  ((Command *)command)->reference_count++;
  return command;
}

void release_command(const Command *command) {
  if (!--((Command *)command)->reference_count)
    free((Command *)command);
}

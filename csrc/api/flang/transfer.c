/* Checked assignment between host and device. flang's own assignment makes one CUDA call for each
 * element of a section, and stages overlapping sides where the host cannot reach, so only deep
 * copies use it. */
#include "api/flang/transfer.h"

#include "api/arrays/assignment.h"
#include "api/arrays/element_types.h"
#include "api/arrays/layout.h"
#include "api/flang/deep_copy.h"
#include "api/flang/type_info.h"
#include "checks/copy_check.h"
#include "ledger/errors.h"
#include "ledger/sites.h"

/* Allocatable components must be copied too, which requires flang's runtime and memory that the
 * host can read. */
static bool needs_deep_copy(Operand to, Operand from) {
  return get_derived_type(to.descriptor) && get_derived_type(from.descriptor) &&
         to.space != CUFRT_DEVICE && from.space != CUFRT_DEVICE;
}

int transfer_array(const Descriptor *to, const Descriptor *from) {
  int error = device_start();
  if (error)
    return error;
  PRESERVE_LAST_ERROR;
  if ((error = check_shapes_match(to, from)) || (error = check_section_fits(to)) ||
      (error = check_section_fits(from)))
    return error;
  Operation operation;
  if (!descriptor_count_elements(to) || !to->element_bytes || !to->base ||
      (error = begin_operation(&operation)))
    return error;
  Operand destination = make_operand(&operation, to), source = make_operand(&operation, from);
  if (needs_deep_copy(destination, source)) {
    if (!(error = wait_for_commands(&operation)))
      deep_copy((Descriptor *)to, from);
    return error;
  }
  if ((error = check_conversion(to, from)) ||
      (error = assign_array(&operation, destination, source)))
    return error;
  return finish_commands(&operation);
}

void transfer_or_die(const Descriptor *to, const Descriptor *from) {
  int error = transfer_array(to, from);
  exit_unless_reported(error);
}

int fetch_packed(const Descriptor *from, DescriptorCopy *packed) {
  describe_contiguous(
      packed, allocate_zeroed(descriptor_count_elements(from) * from->element_bytes), from, from);
  return transfer_array(&packed->descriptor, from);
}

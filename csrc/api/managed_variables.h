/* Managed module variables of code that cufrt compiled. */
#pragma once

/* Call after a device reset, which destroys the variables. Each is created again at its next
 * use. */
void managed_variables_invalidate(void);

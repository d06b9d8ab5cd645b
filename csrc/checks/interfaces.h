/* Compares the interface that a launch was compiled with and the kernel's definition. */
#pragma once
#include "checks/launch_check.h"

/* Raises an error and returns false unless `signature` matches that of `kernel`. A signature
 * describes in words how each argument is passed, with a semicolon after each. */
bool check_interface(const Launch *launch, const Procedure *kernel, const char *signature);

/* Finds the PTX in NVIDIA's container. */
#pragma once

/* `wrapper` is the argument of `__cudaRegisterFatBinary`. Returns a copy of the PTX, or NULL if the
 * fat binary has none for this device. */
char *extract_fat_binary_ptx(const void *wrapper);

/* Stands in for flang's two entry points and does no work, so that `pairs` times only its own loop
 * and the two calls. No allocator can be faster. */
#include <cufrt_abi.h>

enum { BLOCKS = 4096, BLOCK_BYTES = 72 };

static char blocks[BLOCKS][BLOCK_BYTES];
static _Thread_local unsigned next __attribute__((tls_model("initial-exec")));

void *CUF(AllocDescriptor)(size_t bytes, CUF_LOC) { return blocks[next++ % BLOCKS]; }
void CUF(FreeDescriptor)(void *descriptor, CUF_LOC) {}

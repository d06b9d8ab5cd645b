/* See fat_binary.h. NVIDIA declares only the wrapper; the structs match `fatbinary` output. */
#include "fat_binary.h"

#include "../device/base.h"
#include "hardware.h"

#include <fatbinary_section.h>
#include <string.h>

#define CONTAINER_MAGIC 0xBA55ED50u
enum { PTX_ENTRY = 1, COMPRESSED = 0x2000 | 0x8000 };

typedef struct {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t content_bytes;
} Container;

typedef struct {
  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t content_bytes;
  uint32_t compressed_bytes, options_offset;
  uint16_t ptx_minor, ptx_major;
  uint32_t architecture, name_offset, name_bytes;
  uint64_t flags;
} Entry;

char *extract_fat_binary_ptx(const void *fat_binary_wrapper) {
  const __fatBinC_Wrapper_t *wrapper = fat_binary_wrapper;
  if (!wrapper || wrapper->magic != FATBINC_MAGIC || !wrapper->data)
    exit_with_error("__cudaRegisterFatBinary was not given a fat binary's wrapper");
  const Container *container = (const Container *)wrapper->data;
  if (container->magic != CONTAINER_MAGIC)
    exit_with_error("the wrapper does not point at a fat binary");

  const char *next = (const char *)container + container->header_bytes;
  const char *end = next + container->content_bytes;
  while (next < end) {
    const Entry *entry = (const Entry *)next;
    const char *content = next + entry->header_bytes;
    if (entry->header_bytes < sizeof *entry || content + entry->content_bytes > end)
      exit_with_error("an entry exceeds the bounds of the fat binary");
    if (entry->kind == PTX_ENTRY && entry->architecture <= ARCHITECTURE) {
      if (entry->flags & COMPRESSED)
        exit_with_error("the fat binary's PTX is compressed, which the emulator cannot read");
      return strndup(content, entry->content_bytes);
    }
    next = content + entry->content_bytes;
  }
  return NULL;
}

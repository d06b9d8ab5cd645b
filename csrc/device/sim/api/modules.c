#include "device/sim/api/modules.h"

#include <search.h>

static const uint64_t image_magic = 0x6D69737472667563; /* "cufrtsim" */

typedef struct Image {
  uint64_t magic;
  struct Image *next;
  Symbol *symbols;
} Image;

static int compare_symbols(const void *a, const void *b) {
  const void *left = ((const Symbol *)a)->host_address, *right = ((const Symbol *)b)->host_address;
  return (left > right) - (left < right);
}

void *cufrt_sim_image(void) {
  Image *image = allocate_zeroed(sizeof *image);
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  *image = (Image){image_magic, device->modules.images, NULL};
  return device->modules.images = image;
}

void cufrt_sim_require_avx2(void) {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2")) {
    fail(ERROR_SETUP, "this program's kernels use AVX2, which this CPU lacks: rebuild it here");
    exit_with_fatal_error(SITE_UNKNOWN);
  }
}

static Symbol *add_symbol(Image *image, Symbol value) {
  Symbol *symbol = allocate_zeroed(sizeof *symbol);
  *symbol = value;
  symbol->next = image->symbols;
  return image->symbols = symbol;
}

void cufrt_sim_define_kernel(void *image, const char *name, KernelEntry *entry,
                             KernelEntry *checked_entry, const KernelFacts *facts) {
  size_t shared_bytes = (size_t)facts->shared_bytes;
  add_symbol(image, (Symbol){.name = name,
                             .bytes = shared_bytes,
                             .code = {facts, entry, checked_entry},
                             .max_dynamic_shared_bytes =
                                 MAX_SHARED_BYTES - MIN(shared_bytes, MAX_SHARED_BYTES)});
}

void cufrt_sim_define_variable(void *image, const char *name, void **address_slot,
                               const void *initial_value) {
  add_symbol(
      image,
      (Symbol){.name = name, .device_address_slot = address_slot, .initial_value = initial_value});
}

void cufrt_sim_define_accesses(int32_t *first_index, const char *text, int32_t count) {
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  *first_index = add_accesses(&device->sanitizer.access_table, text, count);
}

void cufrt_sim_reserve_shared(int64_t *offset, int64_t bytes) {
  /* Dynamic shared memory comes first. It gets twice its limit, so that an overrun does no harm. */
  enum { DYNAMIC_AREA_BYTES = 2 * MAX_OPT_IN_SHARED_BYTES };
  SimDevice *device = get_current_device();
  LOCKED(device->lock);
  *offset = DYNAMIC_AREA_BYTES + device->modules.static_shared_bytes;
  device->modules.static_shared_bytes += bytes;
  if (*offset + bytes > SHARED_AREA_BYTES) {
    fail(ERROR_SETUP,
         "the simulated device supports %d MiB of static shared variables in one program",
         SHARED_AREA_BYTES >> 20);
    exit_with_fatal_error(SITE_UNKNOWN);
  }
}

Symbol *find_symbol(SimDevice *device, const void *host_address) {
  LOCKED(device->lock);
  Symbol key = {.host_address = host_address};
  Symbol **node = tfind(&key, &device->modules.symbols, compare_symbols);
  return node ? *node : NULL;
}

void **sim_RegisterFatBinary(void *image) {
  if (image && memcmp(image, &image_magic, 4) != 0) {
    fail(ERROR_SETUP, "this program holds GPU machine code, which the simulated device cannot run: "
                      "use --device cuda, or build it with `cufrt build --target sim`");
    exit_with_fatal_error(SITE_UNKNOWN);
  }
  return image ? image : cufrt_sim_image();
}

void sim_RegisterFatBinaryEnd(void **module) {}
char sim_InitModule(void **module) { return 1; }

/* Registers the symbol `name` of `module` for `host_address`. A name that the image lacks is added,
 * so that a C program can give a variable a device copy. */
static Symbol *bind_symbol(SimDevice *device, void **module, const char *name,
                           const void *host_address) {
  Image *image = module ? (Image *)module : cufrt_sim_image();
  Symbol *symbol = image->symbols;
  while (symbol && strcmp(symbol->name, name))
    symbol = symbol->next;
  if (!symbol)
    symbol = add_symbol(
        image, (Symbol){.name = name, .device_address_slot = allocate_zeroed(sizeof(void *))});
  symbol->host_address = host_address;
  LOCKED(device->lock);
  tsearch(symbol, &device->modules.symbols, compare_symbols);
  return symbol;
}

void sim_RegisterFunction(void **module, const char *stub, char *function, const char *name,
                          int threads, void *tid, void *bid, void *block, void *grid, int *warp) {
  bind_symbol(get_current_device(), module, name, stub);
}

static void create_variable(SimDevice *device, Symbol *symbol) {
  void **address = symbol->device_address_slot;
  size_t bytes = MAX(symbol->bytes, 1);
  if (symbol->host_address_slot ? sim_MallocManaged(address, bytes, CU_ATTACH_GLOBAL)
                                : sim_Malloc(address, bytes)) {
    fail(ERROR_SETUP, "the simulated device cannot allocate a module variable of %zu bytes", bytes);
    exit_with_fatal_error(SITE_UNKNOWN);
  }
  if (symbol->host_address_slot)
    *symbol->host_address_slot = *address;
  if (symbol->initial_value)
    sim_Memcpy(*address, symbol->initial_value, symbol->bytes, CU_COPY_DEFAULT);
  else
    sim_Memset(*address, 0, symbol->bytes);
  /* On a GPU a variable has its value before any stream can run. */
  sim_StreamSynchronize(NULL);
  find_allocation(&device->memory, *address)->metadata.is_module_variable = true;
}

void sim_RegisterVar(void **module, char *host_address, char *address, const char *name,
                     int external, size_t bytes, int constant, int global) {
  SimDevice *device = get_current_device();
  Symbol *symbol = bind_symbol(device, module, name, host_address);
  symbol->bytes = bytes;
  symbol->initial_value = host_address;
  create_variable(device, symbol);
}

void sim_RegisterManagedVar(void **module, void **host_address_slot, char *address,
                            const char *name, int external, size_t bytes, int constant,
                            int global) {
  SimDevice *device = get_current_device();
  Symbol *symbol = bind_symbol(device, module, name, host_address_slot);
  symbol->bytes = bytes;
  symbol->host_address_slot = host_address_slot;
  create_variable(device, symbol);
}

void sim_RegisterHostVar(void **module, const char *name, char *host_address, size_t bytes) {
  *bind_symbol(get_current_device(), module, name, host_address)->device_address_slot =
      host_address;
}

void recreate_variables(SimDevice *device) {
  for (Image *image = device->modules.images; image; image = image->next)
    for (Symbol *symbol = image->symbols; symbol; symbol = symbol->next)
      if (symbol->initial_value || symbol->host_address_slot)
        create_variable(device, symbol);
}

CuError sim_GetSymbolAddress(void **address, const void *host_address) {
  const Symbol *symbol = find_symbol(get_current_device(), host_address);
  if (!symbol || symbol->code.facts)
    return record_error(CU_INVALID_SYMBOL);
  *address = *symbol->device_address_slot;
  return 0;
}

/* An OMPT tool that receives each allocation and transfer that the offload runtime makes. The
 * numbers are those of the OpenMP standard, so building this needs no header of LLVM's. */
#include "interface/openmp.h"

enum { EVENT_DATA_OPERATION = 34, EVENT_SUBMIT = 35 };
enum { SCOPE_BEGIN = 1, SCOPE_END = 2 };
enum { DATA_ALLOCATE = 1, DATA_TO_DEVICE = 2, DATA_FROM_DEVICE = 3, DATA_DELETE = 4 };

typedef void (*Callback)(void);
typedef Callback (*Lookup)(const char *name);
typedef int (*SetCallback)(int event, Callback callback);

typedef struct {
  int (*initialize)(Lookup lookup, int initial_device, void *data);
  void (*finalize)(void *data);
  uint64_t data;
} Tool;

static void handle_data_operation(int scope, void *task, void *target, void *id, int operation,
                                  void *source, int source_device, void *destination,
                                  int destination_device, size_t bytes, const void *caller) {
  if (operation == DATA_ALLOCATE && scope == SCOPE_END)
    cufrt_omp_record_allocation(source, destination, bytes);
  else if (operation == DATA_DELETE && scope == SCOPE_BEGIN)
    cufrt_omp_record_deletion(source);
  else if (operation == DATA_TO_DEVICE && scope == SCOPE_BEGIN)
    cufrt_omp_record_transfer(bytes, 0);
  else if (operation == DATA_FROM_DEVICE && scope == SCOPE_BEGIN)
    cufrt_omp_record_transfer(0, bytes);
}

static void handle_submit(int scope, void *target, void *id, unsigned teams) {
  if (scope == SCOPE_BEGIN)
    cufrt_omp_start_region();
}

static int initialize(Lookup lookup, int initial_device, void *data) {
  SetCallback set_callback = (SetCallback)lookup("ompt_set_callback");
  set_callback(EVENT_DATA_OPERATION, (Callback)handle_data_operation);
  set_callback(EVENT_SUBMIT, (Callback)handle_submit);
  return true;
}

static void finalize(void *data) {}

__attribute__((visibility("default"))) Tool *ompt_start_tool(unsigned version,
                                                             const char *runtime) {
  static Tool tool = {initialize, finalize, 0};
  return &tool;
}

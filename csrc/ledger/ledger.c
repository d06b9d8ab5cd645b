#include "ledger/ledger.h"

#include "interface/embed.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIN_EXTENT_BYTES = 64 << 10, MAX_EXTENT_BYTES = 512 << 10 };

typedef struct {
  char *start;
  size_t bytes;
} Extent;

LedgerHeader *ledger;
bool is_ledger_persistent;
static Lock lock = LOCK(LOCK_LEDGER);
static int file = -1;
static Extent *extents;
static size_t extent_count, file_bytes;

/* Replaces the ledger with zeroed private memory in a forked child, which must not write to its
 * parent's records. Zeroed records send each of the child's calls to a slow path, which rejects
 * it. */
static void detach_child(void) {
  is_forked = true;
  for (size_t i = 0; i < extent_count; i++)
    mmap(extents[i].start, extents[i].bytes, PROT_READ | PROT_WRITE,
         MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static int extend_file(size_t min_bytes) {
  size_t bytes = MAX(ROUND_UP(min_bytes, MIN_EXTENT_BYTES), MIN(file_bytes, MAX_EXTENT_BYTES));
  /* Reserving the space makes a full disk an error here, and not a SIGBUS later. */
  int error = posix_fallocate(file, (off_t)file_bytes, (off_t)bytes);
  char *start = error ? MAP_FAILED
                      : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file,
                             (off_t)file_bytes);
  if (start == MAP_FAILED)
    return fail(ERROR_SETUP, "cannot grow the ledger: %s", strerror(error ? error : errno));
  APPEND(extents, extent_count, (Extent){start, bytes});
  file_bytes += bytes;
  return 0;
}

static int create_file(const char *directory) {
  if (!directory)
    return memfd_create("cufrt-ledger", MFD_CLOEXEC);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%d-XXXXXX.ledger", directory, getpid());
  return mkostemps(path, sizeof ".ledger" - 1, O_CLOEXEC);
}

int ledger_open(void) {
  if (is_forked)
    return fail(3, "the runtime cannot be used in a child forked after its first use, as CUDA "
                   "cannot; start the child with exec or spawn");
  if (ACQUIRE(ledger))
    return 0;
  LOCKED(lock);
  if (ledger)
    return 0;
  const char *directory = cufrt_get_option(OPTION_LEDGER);
  if (file < 0 && (file = create_file(directory)) < 0)
    return fail(ERROR_SETUP, "cannot create a ledger in %s: %s", directory ? directory : "memory",
                strerror(errno));
  if (extend_file(sizeof *ledger))
    return ERROR_SETUP;
  is_ledger_persistent = directory != NULL;
  auditing |= is_ledger_persistent;
  const char *checks_option = cufrt_get_option(OPTION_CHECKS);
  unsigned requested_checks =
      checks_option ? (unsigned)atoi(checks_option) & ALL_CHECKS : ALL_CHECKS;
  checks = is_ledger_persistent ? requested_checks : 0;
  LedgerHeader *header = (LedgerHeader *)extents[0].start;
  *header = (LedgerHeader){.magic = "cufrtLG",
                           .version = LEDGER_VERSION,
                           .pid = (uint32_t)getpid(),
                           .used = ROUND_UP(sizeof *header, LEDGER_ALIGNMENT),
                           .started_ns = get_monotonic_ns(),
                           .checks = requested_checks};
  pthread_atfork(NULL, NULL, detach_child);
  RELEASE(ledger, header);
  return 0;
}

static Chunk *get_next_chunk(void) {
  ASSERT_HELD(lock);
  Extent last = extents[extent_count - 1];
  return (Chunk *)(last.start + last.bytes - (file_bytes - ledger->used));
}

void *ledger_append(uint32_t tag, size_t bytes, const void *start, size_t start_bytes) {
  if (ledger_open())
    return NULL;
  LOCKED(lock);
  bytes = ROUND_UP(bytes, LEDGER_ALIGNMENT);
  size_t available_bytes = file_bytes - ledger->used;
  if (bytes > available_bytes) {
    if (available_bytes)
      *get_next_chunk() = (Chunk){CHUNK_PADDING, (uint32_t)available_bytes};
    RELEASE(ledger->used, file_bytes);
    if (extend_file(bytes))
      return NULL;
  }
  Chunk *chunk = get_next_chunk();
  if (start)
    memcpy(chunk, start, start_bytes);
  *chunk = (Chunk){tag, (uint32_t)bytes};
  RELEASE(ledger->used, ledger->used + bytes);
  return chunk;
}

int cufrt_get_ledger_file(void) { return ledger_open() ? -1 : file; }

/* `pairs PATTERN` prints the seconds for one allocation and free. With -DCUFRT it calls flang's
 * entry points in the shared library; otherwise malloc and free. One byte of each block is written.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef CUFRT
#include <cufrt_abi.h>
#define ALLOCATE(bytes, file, line) CUF(AllocDescriptor)(bytes, file, line)
#define RELEASE(block, file, line) CUF(FreeDescriptor)(block, file, line)
#else
#define ALLOCATE(bytes, file, line) ((void)(file), (void)(line), malloc(bytes))
#define RELEASE(block, file, line) ((void)(file), (void)(line), free(block))
#endif

enum { PAIRS = 1 << 19, BATCHES = 9, PLAN = 1 << 13, FILES = 50, HANDOVER = 1024 };

static const struct Pattern {
  const char *name;
  unsigned live, sizes, sites, shuffled;
} patterns[] = {{"at-once", 0, 1, 1, 0},         {"4096-live", 4096, 1, 1, 0},
                {"mixed-sizes", 4096, 16, 1, 0}, {"5000-sites", 4096, 1, 5000, 0},
                {"random-order", 4096, 1, 1, 1}, {"million-live", 1 << 20, 1, 1, 1}};

static struct {
  uint16_t bytes, file, line;
} plan[PLAN];
static char files[FILES][24];

static uint32_t next_random(uint64_t *state) {
  return (uint32_t)((*state = *state * 6364136223846793005u + 1442695040888963407u) >> 33);
}

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline char *make(size_t bytes, const char *file, int line) {
  char *block = ALLOCATE(bytes, file, line);
  *(volatile char *)block = 1;
  return block;
}

static void *at_once(void *unused) {
  for (long i = 0; i < PAIRS; i++)
    RELEASE(make(72, __FILE__, __LINE__), __FILE__, __LINE__ + 1);
  return NULL;
}

static void replace_blocks(struct Pattern pattern, char **live, uint64_t *seed) {
  uint64_t state = *seed;
  for (unsigned i = 0; i < PAIRS; i++) {
    char **slot = &live[(pattern.shuffled ? next_random(&state) : i) & (pattern.live - 1)];
    RELEASE(*slot, files[plan[i % PLAN].file], plan[i % PLAN].line + 1);
    *slot = make(plan[i % PLAN].bytes, files[plan[i % PLAN].file], plan[i % PLAN].line);
  }
  *seed = state;
}

static char *handed[2][HANDOVER];
static atomic_long made, freed;

static void *free_handed_over(void *unused) {
  for (long batch = 0; batch < PAIRS / HANDOVER; freed = ++batch) {
    while (made == batch) {
    }
    for (int i = 0; i < HANDOVER; i++)
      RELEASE(handed[batch % 2][i], __FILE__, __LINE__);
  }
  return NULL;
}

static void *hand_over(void *unused) {
  for (long batch = 0; batch < PAIRS / HANDOVER; made = ++batch) {
    while (batch - freed == 2) {
    }
    for (int i = 0; i < HANDOVER; i++)
      handed[batch % 2][i] = make(72, __FILE__, __LINE__);
  }
  return NULL;
}

static void run_together(void *(*first)(void *), void *(*second)(void *)) {
  pthread_t threads[2];
  made = freed = 0;
  pthread_create(&threads[0], NULL, first, NULL);
  pthread_create(&threads[1], NULL, second, NULL);
  pthread_join(threads[0], NULL);
  pthread_join(threads[1], NULL);
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  if (argc == 3) { /* `pairs leak COUNT` */
    for (long i = atol(argv[2]); i > 0; i--)
      make(72, __FILE__, __LINE__);
    return 0;
  }
  struct Pattern pattern = patterns[0];
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
    if (!strcmp(argv[1], patterns[i].name))
      pattern = patterns[i];
  uint64_t seed = 1;
  for (int i = 0; i < FILES; i++)
    snprintf(files[i], sizeof files[i], "module%d.cuf", i);
  for (int i = 0; i < PLAN; i++) {
    unsigned site = next_random(&seed) % pattern.sites;
    plan[i].bytes =
        (uint16_t)(pattern.sizes > 1 ? 24 + 24 * (next_random(&seed) % pattern.sizes) : 72);
    plan[i].file = site % FILES;
    plan[i].line = (uint16_t)(10 + site / FILES * 7);
  }
  char **live = calloc(pattern.live + 1, sizeof *live);
  for (unsigned i = 0; i < pattern.live; i++)
    live[i] = make(72, __FILE__, __LINE__);
  double seconds[BATCHES];
  int two_threads = !strcmp(argv[1], "two-threads");
  int other_thread = !strcmp(argv[1], "other-thread");
  clockid_t clock = two_threads || other_thread ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
  for (int batch = 0; batch < BATCHES; batch++) {
    double start = now(clock);
    if (two_threads)
      run_together(at_once, at_once);
    else if (other_thread)
      run_together(hand_over, free_handed_over);
    else if (pattern.live)
      replace_blocks(pattern, live, &seed);
    else
      at_once(NULL);
    seconds[batch] = (now(clock) - start) / PAIRS / (1 + two_threads);
  }
  for (unsigned i = 0; i < pattern.live; i++)
    RELEASE(live[i], __FILE__, __LINE__);
  free(live);
  qsort(seconds, BATCHES, sizeof *seconds, compare);
  printf("%g\n", seconds[BATCHES / 2]);
  return 0;
}

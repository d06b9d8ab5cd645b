/* See translation.h. The build defines PYTHON, IMPORT_DIRECTORY and MODULE_CACHE. */
#include "translation.h"

#include "../device/base.h"

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int create_memory_file(void) {
  int file = memfd_create("emulator", MFD_CLOEXEC);
  if (file < 0)
    exit_with_error("cannot create a file for the translator: %s", strerror(errno));
  return file;
}

/* Uses a minimal environment, so that the program's variables do not affect the translator. */
static void run_translator(int input, int output) {
  char *search_path = NULL;
  if (asprintf(&search_path, "PATH=%s", getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin") < 0)
    exit_with_error("the host is out of memory");
  char *environment[] = {search_path, "PYTHONPATH=" IMPORT_DIRECTORY, NULL};
  char *command[] = {PYTHON, "-S", "-P", "-m", "emulator.translator", MODULE_CACHE, NULL};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  pid_t child;
  int error = posix_spawn(&child, PYTHON, &files, NULL, command, environment);
  if (error)
    exit_with_error("cannot run %s: %s", PYTHON, strerror(error));
  while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
  }
  posix_spawn_file_actions_destroy(&files);
  free(search_path);
}

Image *translate_ptx(const char *ptx) {
  int input = create_memory_file(), library = create_memory_file();
  if (pwrite(input, ptx, strlen(ptx), 0) != (ssize_t)strlen(ptx))
    exit_with_error("cannot write the translator's input");
  run_translator(input, library);
  close(input);
  if (lseek(library, 0, SEEK_END) <= 0)
    exit_with_error("the PTX cannot be translated");

  /* The file stays open, so no two modules load under one name and share their variables. */
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", library);
  void *loaded = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  Image *image = loaded ? dlsym(loaded, "image") : NULL;
  if (!image)
    exit_with_error("cannot load the translated PTX: %s", dlerror());
  return image;
}

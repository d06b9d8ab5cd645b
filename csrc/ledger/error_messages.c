#include "interface/error_messages.h"

#include "base/core.h"

const CauseDefinition cufrt_error_causes[CAUSE_COUNT] = {
#define ERROR_CAUSE(name, kind, blame, other_site_role, message)                                   \
  {kind, BLAME_##blame, other_site_role, message},
#include "interface/error_causes.def"
#undef ERROR_CAUSE
};

/* The name in braces in a message. It is not NUL-terminated. */
typedef struct {
  const char *name;
  size_t length;
} Placeholder;

static bool is_named(Placeholder placeholder, const char *name) {
  return strlen(name) == placeholder.length && !memcmp(placeholder.name, name, placeholder.length);
}

/* A name with a space is already a phrase, such as `the loop at line 7`. */
static void print_title(FILE *output, const char *prefix, const char *name, const char *fallback) {
  if (!*name || strchr(name, ' '))
    fputs(*name ? name : fallback, output);
  else
    fprintf(output, "%s`%s`", prefix, name);
}

static void print_kernel(FILE *output, const ErrorReport *report, const char *fallback) {
  print_title(output, "kernel ", report->kernel, fallback);
}

static const char *get_space_name(uint8_t space) {
  return space < LENGTH(space_names) ? space_names[space] : "unknown";
}

/* Returns the text of a placeholder that needs no formatting, or NULL for any other. */
static const char *find_plain_text(Placeholder placeholder, const ErrorReport *report) {
  const struct {
    const char *name, *word;
  } words[] = {{"name", report->subject},
               {"text", report->text},
               {"other_text", report->other_text},
               {"access", report->is_write ? "writes" : "reads"},
               {"other_access", report->is_other_write ? "writes" : "reads"},
               {"space", get_space_name(report->space)},
               {"expected_space", get_space_name(report->expected_space)},
               {"contents", report->is_descriptor ? "descriptor" : "data"}};
  for (size_t i = 0; i < LENGTH(words); i++)
    if (is_named(placeholder, words[i].name))
      return words[i].word;
  return NULL;
}

static void print_placeholder(FILE *output, Placeholder placeholder, const ErrorReport *report,
                              const char *allocation_name) {
  const char *word = find_plain_text(placeholder, report);
  if (word) {
    fputs(word, output);
  } else if (is_named(placeholder, "kernel")) {
    print_kernel(output, report, "a kernel");
  } else if (is_named(placeholder, "array")) {
    print_title(output, "", *report->subject ? report->subject : allocation_name, "an array");
  } else if (is_named(placeholder, "user")) { /* a kernel's argument, or else host code */
    if (*report->kernel)
      fprintf(output, "`%s` gives ", report->subject);
    print_kernel(output, report, "this uses");
  } else if (is_named(placeholder, "writer")) {
    print_kernel(output, report, "something");
    fputs(" wrote", output);
  } else if (is_named(placeholder, "bytes")) {
    fprintf(output, "%lu", report->bytes);
  } else if (is_named(placeholder, "capacity")) {
    fprintf(output, "%lu", report->capacity);
  } else if (is_named(placeholder, "offset")) {
    fprintf(output, "%ld", report->range.start);
  } else if (is_named(placeholder, "range")) {
    fprintf(output, "%ld to %ld", report->range.start, report->range.end);
  } else if (is_named(placeholder, "other_range")) {
    fprintf(output, "%ld to %ld", report->other_range.start, report->other_range.end);
  } else if (is_named(placeholder, "argument")) {
    fprintf(output, "%u", report->argument_number);
  } else if (is_named(placeholder, "lane_mask")) {
    fprintf(output, "%08X", report->lane_mask);
  } else {
    fprintf(output, "{%.*s}", (int)placeholder.length, placeholder.name);
  }
}

#define TERMINATE(text) ((text)[sizeof(text) - 1] = 0)

void cufrt_format_error(char *message, const ErrorReport *recorded, const char *allocation_name) {
  ErrorReport report = *recorded;
  TERMINATE(report.kernel);
  TERMINATE(report.subject);
  TERMINATE(report.text);
  TERMINATE(report.other_text);
  memset(message, 0, MAX_MESSAGE_BYTES);
  FILE *output = fmemopen(message, MAX_MESSAGE_BYTES - 1, "w");
  for (const char *next = cufrt_error_causes[report.cause].message; *next; next++) {
    if (*next != '{') {
      fputc(*next, output);
      continue;
    }
    Placeholder placeholder = {next + 1, strcspn(next + 1, "}")};
    print_placeholder(output, placeholder, &report, allocation_name);
    next += placeholder.length + 1;
  }
  fclose(output);
}

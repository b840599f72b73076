#include "outcome/fatbin.h"

#include "outcome/find.h"
#include "outcome/system.h"
#include "outcome/workshop.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TIME_LIMIT = 600 };

typedef struct {
  rp_arena *arena;
  const char *cuobjdump, *bytes;
  size_t size;
  rp_fatbin *fatbin;
  rp_workshop *workshop;
  struct dirent **files;
  int file_count;
} unpacking;

// It runs in another directory, so its path must be absolute.
static const char *make_absolute(rp_arena *arena, const char *path) {
  char real[PATH_MAX];
  return path && realpath(path, real) && access(real, X_OK) == 0 ? rp_format(arena, "%s", real)
                                                                 : NULL;
}

const char *rp_find_cuobjdump(rp_arena *arena, const char **path) {
  const char *named = getenv("REGPOOL_CUOBJDUMP");
  if (named && *named)
    return (*path = make_absolute(arena, named))
               ? NULL
               : rp_format(arena, "REGPOOL_CUOBJDUMP: '%s' is not the path of a program", named);
  return (*path = make_absolute(arena, rp_find_program(arena, "cuobjdump")))
             ? NULL
             : "unpacking it needs cuobjdump; put that on PATH, or name it in REGPOOL_CUOBJDUMP";
}

static const char *describe_refusal(const unpacking *u, const rp_ending *ending) {
  if (ending->start_error)
    return rp_format(u->arena, "%s does not start: %s", u->cuobjdump,
                     rp_describe_errno(u->arena, ending->start_error));
  if (ending->is_late)
    return rp_format(u->arena, "cuobjdump did not finish in %d s", TIME_LIMIT);
  if (ending->signal)
    return rp_format(u->arena, "cuobjdump crashed on it with signal %d", ending->signal);
  if (!ending->status)
    return NULL;
  const char *log = ending->log.at ? ending->log.at : "", *words = strstr(log, "fatal");
  words = words ? words + strlen("fatal") : log;
  words += strspn(words, " :\n");
  const char *line = rp_copy(u->arena, words, strcspn(words, "\n"));
  const char *temporary_file = strstr(line, " in '");
  return rp_format(u->arena, "cuobjdump cannot unpack it (status %d): %.*s", ending->status,
                   (int)(temporary_file ? (size_t)(temporary_file - line) : strlen(line)), line);
}

static const char *collect(void *context) {
  unpacking *u = context;
  for (int i = 0; i < u->file_count; i++) {
    const char *name = u->files[i]->d_name, *extension = strrchr(name, '.');
    bool is_cubin = extension && strcmp(extension, ".cubin") == 0;
    if (!is_cubin && !(extension && strcmp(extension, ".ptx") == 0))
      continue;
    rp_text content = {.arena = u->arena};
    const char *failure = rp_get_file(u->workshop, name, &content);
    if (failure)
      return failure;
    if (is_cubin)
      RP_PUSH(u->arena, u->fatbin->cubins, content);
    else
      RP_PUSH(u->arena, u->fatbin->modules, content);
  }
  return NULL;
}

static void free_listing(void *context) {
  unpacking *u = context;
  for (int i = 0; i < u->file_count; i++)
    free(u->files[i]);
  free((void *)u->files);
}

static const char *unpack(rp_workshop *workshop, void *context) {
  unpacking *u = context;
  const char *arguments[] = {u->cuobjdump, "-all", "-xelf", "all", "-xptx", "all", "fatbin", NULL};
  rp_ending ending;
  const char *failure;
  if ((failure = rp_put_file(workshop, "fatbin", u->bytes, u->size)) ||
      (failure = rp_run_in_workshop(workshop, &(rp_errand){arguments, NULL, TIME_LIMIT, true},
                                    &ending)) ||
      (failure = describe_refusal(u, &ending)))
    return failure;
  u->workshop = workshop;
  if ((u->file_count = scandir(rp_workshop_path(workshop, ""), &u->files, NULL, versionsort)) < 0)
    return rp_format(u->arena, "cannot list what cuobjdump unpacked: %s",
                     rp_describe_errno(u->arena, errno));
  return rp_protect(u->arena, u, collect, free_listing);
}

const char *rp_unpack_fatbin(rp_arena *arena, const char *cuobjdump, const char *bytes, size_t size,
                             rp_fatbin *fatbin) {
  *fatbin = (rp_fatbin){0};
  unpacking u = {
      .arena = arena, .cuobjdump = cuobjdump, .bytes = bytes, .size = size, .fatbin = fatbin};
  return rp_in_workshop(arena, &u, unpack);
}

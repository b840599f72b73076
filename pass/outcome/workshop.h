// A temporary directory in which to run another program. It leaves no file and no process behind.
#ifndef RP_OUTCOME_WORKSHOP_H
#define RP_OUTCOME_WORKSHOP_H

#include "core/arena.h"

typedef struct rp_workshop rp_workshop;

typedef struct {
  const char *const *arguments; // the program's path first, and a null last
  char **environment;           // null for our own
  int time_limit;               // in seconds; 0 for none
  bool runs_inside;             // with the workshop as its current directory
} rp_errand;

typedef struct {
  int start_error; // an errno; this and the next leave the rest unset
  bool is_late;
  int status, signal;   // both are 0 for success
  rp_text log, printed; // its standard error and output
} rp_ending;

// Those below that return a string return null, or why the caller must stop: an interrupt, or no
// room for temporary files.

const char *rp_in_workshop(rp_arena *arena, void *context,
                           const char *(*work)(rp_workshop *workshop, void *context));
const char *rp_workshop_path(const rp_workshop *workshop, const char *name);
// Appends, if the file is there already.
const char *rp_put_file(rp_workshop *workshop, const char *name, const char *bytes, size_t size);
// A missing file reads as empty.
const char *rp_get_file(rp_workshop *workshop, const char *name, rp_text *text);
const char *rp_run_in_workshop(rp_workshop *workshop, const rp_errand *command, rp_ending *ending);

#endif

// One run of ptxas, which leaves no file and no process behind.
#ifndef RP_OUTCOME_RUN_H
#define RP_OUTCOME_RUN_H

#include "outcome/find.h"

typedef struct {
  const char *ptx;
  size_t size;
  const char *target;
} rp_program;

typedef struct {
  const char *unfinished; // why the run says nothing about the program; then the rest is not set
  int status, signal;     // how it ended; both are 0 for success
  rp_text log, cubin;
} rp_ptxas_run;

// Assembles the kernel `entry`, or all if that is null. Returns null, or why the caller must stop:
// an interrupt, or no room for temporary files.
const char *rp_run_ptxas(rp_arena *arena, const rp_ptxas *ptxas, const rp_program *program,
                         const char *entry, rp_ptxas_run *run);

#endif

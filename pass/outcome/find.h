// Finds the real ptxas.
#ifndef RP_OUTCOME_FIND_H
#define RP_OUTCOME_FIND_H

#include "core/arena.h"

typedef struct {
  const char *path; // null if there is none
  int time_limit;   // in seconds, for one run
} rp_ptxas;

// Takes `named` if it is not null, else $REGPOOL_PTXAS, else searches. Finding none is no failure.
// Returns null, or what is wrong with the user's own setting.
const char *rp_find_ptxas(rp_arena *arena, const char *named, rp_ptxas *ptxas);

#endif

// What a generated kernel does, before it is written: its block, roles, budgets, bounds and fault.
#ifndef JUDGE_PLAN_H
#define JUDGE_PLAN_H

#include "twin.h"

enum { MOST_WARPS = 32, MOST_ROLES = 4, MOST_PHASES = 4, VARIANTS = 2 };

typedef enum {
  OWN_BRANCHES, // each role runs all of its phases in a branch of its own
  REJOINING,    // a dispatch for the requests, and another for the work
  PREDICATED,   // requests under guards, then a dispatch for the work
  MAILBOX       // as in Triton, the first role tells the others what to run
} structure;

typedef enum {
  COUNT_RAISED,
  COUNT_LOWERED,
  FLIPPED,
  NO_RELEASE,
  BARRIER_BEFORE_RELEASE,
  WARPS_MISASSIGNED,
  OTHER_CTA_COUNT,
  ODD_COUNT,
  PRINTS_AT_24,
  TOO_MANY_REGISTERS,
  EXTERN_CALL,
  PLAIN_TARGET,
  // The right verdict on these is mostly `unproven`.
  RELEASE_ON_CONDITION,
  RELEASE_AFTER_WAIT,
  OTHER_LANES_GO_ON,
  NO_FAULT
} fault;

typedef struct {
  int count; // 0 for no request
  bool increases;
} request;

typedef struct {
  int size[3], warps;
  int roles, role_of[MOST_WARPS];
  structure structure;
  int phases;
  bool loops;   // over all phases but the first; the last one returns to the first one's counts
  int variants; // of the budgets; a condition that is the same in every warp picks one
  request requests[VARIANTS][MOST_PHASES][MOST_ROLES];
  int held[VARIANTS][MOST_PHASES][MOST_ROLES];
  bounds declared;
  bool gives_threads; // as an option
  fault fault;
  int faulty_role, faulty_phase; // a release, where the kernel has one
} plan;

plan make_plan(dice *d);
uint32_t warps_of(const plan *p, int role);

#endif

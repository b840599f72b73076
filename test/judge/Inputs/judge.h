// Holds regpool's verdicts and repairs on one kernel against the simulator.
#ifndef JUDGE_JUDGE_H
#define JUDGE_JUDGE_H

#include "support.h"

// clang-format off
typedef enum {
  KERNELS, LEFT_OUT,
  IS_HEALTHY, IS_DROPPED, IS_REFUSED, ALWAYS_HANGS, ALWAYS_FAULTS, SOMETIMES_FAILS,
  SAID_CLEAN, SAID_ERROR, SAID_UNPROVEN, LAUNCH_DECIDES, STILL_UNPROVEN,
  UNPROVEN_BUT_FINISHES,
  PTX_REPAIRS, IR_REPAIRS, REPAIRS_OF_CODE, OPTIMISED, OPTIMISED_UNPROVEN, ASSEMBLED,
  WRONG, TALLY_COUNT
} tally;
// clang-format on

typedef struct {
  bool is_wild, is_verbose, lists_unproven;
  const char *ptxas; // null for none
} trial;

// Prints each wrong verdict.
void judge(long seed, const trial *how, long tallies[TALLY_COUNT]);

#endif

// The search for a kernel's counts, with ptxas as the judge. The core proposes and ranks; the
// driver assembles and times.
#ifndef RP_CORE_SEARCH_H
#define RP_CORE_SEARCH_H

#include "core/sharing.h"

typedef struct {
  rp_counts counts;
  const char *name; // as "24/240/240"
  bool is_original;
  const char *rejection; // why it cannot be used; else the rest is ptxas's verdict
  rp_outcome outcome;
  int64_t cost;
  bool is_gamble;     // it costs less than the original, but more in some role's loops
  double time;        // the median that the benchmark gave; 0 if it was not timed
  double gain, noise; // as shares of the baseline's time; it wins if the gain exceeds the noise
} rp_candidate;

typedef enum { RP_UNTIMED, RP_TIMED_BY_OUTPUT, RP_TIMED_BY_CLOCK } rp_timing_kind;

typedef struct rp_search {
  const char *kernel;
  rp_sharing sharing; // with no parts, there was nothing to search
  RP_VECTOR(rp_candidate) candidates;
  int chosen;     // -1 if none can be used
  int runs;       // of ptxas
  bool is_advice; // for the finding `spills`; else it is for `tune`
  rp_timing_kind timing;
} rp_search;

// Whether ptxas left anything that other counts might mend.
static inline bool rp_falls_short(const rp_outcome *outcome) {
  return !outcome->failure && outcome->keeps_requests &&
         (outcome->spilled || outcome->serialises_wgmma);
}
// Copies what it needs of the outcome, which is null if there is a rejection, and updates `chosen`.
void rp_add_candidate(rp_arena *arena, rp_search *search, rp_candidate candidate,
                      const rp_outcome *outcome);
// The candidates' indexes, best first. Rejected ones come last, and ties go to the earlier.
rp_ints rp_rank_candidates(rp_arena *arena, const rp_search *search);
// Up to `most` untried splits that fit the pool, the most promising first.
rp_choices rp_propose_counts(rp_arena *arena, const rp_search *search, int most);
int rp_spilled_in_loops(const rp_outcome *outcome);
// The chosen candidate's request for one part.
rp_request rp_chosen_request(const rp_search *search, const rp_part *part);

// Sets the candidate's time, gain and noise, from its times and the baseline's in the same rounds.
void rp_compare_times(rp_arena *arena, rp_candidate *candidate, const double *times,
                      const double *baseline, int rounds);

#endif

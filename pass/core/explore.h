// Runs the warps of one pool through every order of events and every choice of the unknowns.
#ifndef RP_CORE_EXPLORE_H
#define RP_CORE_EXPLORE_H

#include "core/routes.h"

typedef enum {
  RP_SERVED,
  RP_STALLED,   // an increase is served only by a release that lies behind a wait
  RP_STUCK,     // an increase is never served
  RP_BACKWARDS, // a request goes the wrong way
  RP_UNDECIDED, // there is too much to explore
} rp_fate;

typedef struct {
  rp_fate fate;
  int site, warp;
  int held;           // what the pool's warps hold and ask for; for a wrong way, the warp's count
  int wait;           // for a stall, the block that waits
  bool is_at_barrier; // a warp with requests still to make is at a barrier
} rp_fault;

typedef struct {
  RP_VECTOR(rp_fault) faults; // the first of each fate at each site
  bool *can_succeed;          // by site: some run makes the request, and ends well
  rp_ints *sites_of_route;    // the sites that its warps come to, in the order found
  int most_held;
  bool guesses; // a decision that differs from warp to warp was tried both ways
} rp_exploration;

// With an entry count of 0, every request is served at once. Stopping at a fault leaves only
// `faults` valid.
rp_exploration rp_explore(rp_arena *arena, const rp_routes *routes, const rp_request *requests,
                          int entry, int pool, bool stops_at_fault);

#endif

// With no thread bound, the dispatch is evaluated for the largest CTA there is. What its last
// warpgroup does shows how the dispatch ends.
#include "core/launch.h"

#include "core/bounds.h"
#include "core/sharing.h"

int rp_fewest_warpgroups(const rp_dispatch *dispatch) {
  int warpgroups = 1;
  for (int site = 0; site < dispatch->e.graph->site_blocks.count; site++)
    if (dispatch->warps_of_site[site])
      warpgroups = rp_max(warpgroups, __builtin_ctz(dispatch->warps_of_site[site]) / RP_POOLS + 1);
  int before = dispatch->e.graph->code.fewest_warpgroups;
  return before ? rp_min(before, warpgroups) : warpgroups;
}

static void give_up(rp_draft *draft, const char *doubt) {
  draft->launch = (rp_launch){.kind = RP_UNKNOWN_LAUNCH, .doubt = doubt};
  draft->dispatch = NULL;
}

static void settle(rp_draft *draft, rp_launch_kind kind, const rp_dispatch *dispatch) {
  draft->launch = (rp_launch){.kind = kind, .shape = dispatch->e.shape};
  draft->dispatch = dispatch;
  if (dispatch->shape_branch >= 0)
    give_up(draft, "its roles depend on the shape of the block");
}

static uint32_t last_warpgroup(uint32_t warps) {
  return warps >> (RP_MAX_WARPS - RP_POOLS);
}

// The warpgroups up to the last that a branch singles out; 0 if those beyond have work of their
// own.
static int count_closed(const rp_dispatch *widest, uint32_t requesters) {
  uint32_t singled = requesters;
  for (int block = 0; block < widest->e.graph->blocks.count; block++) {
    uint32_t warps = rp_warps_at(&widest->e, block), tail = last_warpgroup(warps);
    if (tail && requesters & ~warps && rp_does_work(widest->e.graph, block))
      return 0;
    singled |= warps ^ tail * 0x11111111U;
  }
  return (RP_MAX_WARPS - 1 - __builtin_clz(singled | 1)) / RP_POOLS + 1;
}

static rp_risk risk_at(rp_draft *draft, int warpgroups) {
  const rp_dispatch *dispatch = rp_dispatch_for(draft, warpgroups);
  if (dispatch->gave_up)
    return RP_POSSIBLE;
  rp_choice choice = rp_choose_entry(draft, dispatch);
  return choice.entry &&
                 rp_resident_ctas(&draft->subject->target, dispatch->e.shape.threads, choice.entry)
             ? choice.proof.risk
             : RP_CERTAIN;
}

// The first count, going by `step` from `first` to `last`, with the least risk; 0 if all fail.
static int find_served(rp_draft *draft, int first, int last, int step) {
  int best = 0;
  rp_risk least = RP_CERTAIN;
  for (int count = first; count != last + step && least != RP_PROVEN; count += step) {
    rp_risk risk = risk_at(draft, count);
    if (risk < least) {
      least = risk;
      best = count;
    }
  }
  return best;
}

static void infer_closed(rp_draft *draft, const rp_dispatch *widest, uint32_t requesters) {
  int count = count_closed(widest, requesters);
  if (!count)
    give_up(draft, "its last role has no request, and takes any number of warps");
  else if (!(requesters >> (count - 1) * RP_POOLS) && !draft->subject->options.is_auto &&
           risk_at(draft, count) == RP_CERTAIN &&
           find_served(draft, rp_fewest_warpgroups(widest), RP_MAX_WARPGROUPS, 1))
    give_up(draft, rp_format(draft->arena,
                             "its branches suggest %d threads, which its requests do "
                             "not fit",
                             count * RP_WARPGROUP_THREADS));
  else
    settle(draft, RP_INFERRED, rp_dispatch_for(draft, count));
}

static void infer(rp_draft *draft) {
  const rp_dispatch *widest = rp_dispatch_for(draft, RP_MAX_WARPGROUPS);
  settle(draft, RP_INFERRED, widest);
  if (!draft->dispatch || widest->gave_up)
    return;
  uint32_t requesters = 0, increasers = 0;
  for (int site = 0; site < draft->graph->site_blocks.count; site++) {
    requesters |= widest->warps_of_site[site];
    increasers |= draft->graph->requests[site].increases ? widest->warps_of_site[site] : 0;
  }
  if (!last_warpgroup(requesters)) {
    infer_closed(draft, widest, requesters);
    return;
  }
  int fewest = rp_fewest_warpgroups(widest);
  // Where every warp makes the same requests, nothing tells one size from another.
  if (widest->routes.all.count == 1 ||
      (widest->routes.torn_site >= 0 && !widest->routes.is_awaited)) {
    give_up(draft, "its roles do not show how many warps it has");
    return;
  }
  if (rp_has_placeholders(draft)) {
    give_up(draft, "its counts are placeholders, and its last role takes any number of warps");
    return;
  }
  int count = last_warpgroup(increasers) ? find_served(draft, RP_MAX_WARPGROUPS, fewest, -1)
                                         : find_served(draft, fewest, RP_MAX_WARPGROUPS, 1);
  settle(draft, RP_INFERRED, rp_dispatch_for(draft, count ? count : fewest));
}

static rp_shape shape_of(const int size[3]) {
  return (rp_shape){rp_thread_count(size), {size[0], rp_max(1, size[1]), rp_max(1, size[2])}};
}

void rp_find_launch(rp_draft *draft) {
  const rp_subject *subject = draft->subject;
  int bound = rp_bound_threads(&subject->bounds), given = rp_thread_count(subject->options.threads);
  rp_shape shape = {.threads = rp_min(bound, RP_MAX_THREADS)};
  // The option may be meant for other kernels, so it yields to a bound that it contradicts.
  if (subject->bounds.required_threads[0])
    shape = shape_of(subject->bounds.required_threads);
  else if (given && (!bound || given <= bound))
    shape = shape_of(subject->options.threads);

  if (shape.threads > RP_MAX_THREADS)
    draft->launch = (rp_launch){.kind = RP_EXACT, .shape = shape};
  else if (shape.threads)
    settle(draft, shape.size[0] ? RP_EXACT : RP_AT_MOST, rp_find_dispatch(draft->values, shape));
  else if (subject->options.no_infer)
    give_up(draft, "it has no thread bound, and no-infer is set");
  else
    infer(draft);
}

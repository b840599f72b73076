#include "core/bounds.h"

#include <string.h>

int rp_largest_increase(const rp_graph *graph, const rp_request *requests) {
  int largest = 0;
  for (int site = 0; site < graph->site_blocks.count; site++)
    if (requests[site].increases && graph->dominators.rank[graph->site_blocks.at[site]] >= 0)
      largest = rp_max(largest, requests[site].count);
  return largest;
}

int rp_entry_with(const rp_draft *draft, const rp_request *requests, int threads, int ctas) {
  const rp_subject *subject = draft->subject;
  rp_bounds bounds = subject->bounds;
  if (draft->drop.code && !rp_entry_count(&subject->target, &bounds, 0))
    bounds = (rp_bounds){.max_threads = {threads}, .min_ctas = ctas};
  return rp_entry_count(&subject->target, &bounds, rp_largest_increase(draft->graph, requests));
}

int rp_fixed_ctas(const rp_subject *subject) {
  return rp_max(subject->bounds.min_ctas, subject->options.ctas);
}

static rp_choice try_ctas(const rp_draft *draft, const rp_dispatch *dispatch, int ctas) {
  const rp_request *requests = draft->graph->requests;
  rp_choice choice = {
      ctas, rp_entry_with(draft, requests, dispatch->e.shape.threads, ctas), {.risk = RP_CERTAIN}};
  if (!ctas && draft->outcome && draft->outcome->keeps_requests)
    choice.entry = draft->outcome->entry;
  if (choice.entry)
    choice.proof = rp_prove(&dispatch->routes, requests, choice.entry);
  return choice;
}

rp_choice rp_choose_entry(const rp_draft *draft, const rp_dispatch *dispatch) {
  const rp_subject *subject = draft->subject;
  if (!draft->drop.code || rp_entry_count(&subject->target, &subject->bounds, 0))
    return try_ctas(draft, dispatch, 0);
  if (rp_fixed_ctas(subject))
    return try_ctas(draft, dispatch, rp_fixed_ctas(subject));
  // A lower entry count only shrinks the pool, so it can cure nothing but a wrong direction.
  rp_choice best = try_ctas(draft, dispatch, 1), last = best;
  while (last.entry && last.proof.fault.fate == RP_BACKWARDS) {
    last = try_ctas(draft, dispatch, last.ctas + 1);
    if (last.proof.risk < best.proof.risk)
      best = last;
  }
  return best;
}

static int old_occupancy(const rp_draft *draft) {
  const rp_outcome *before = draft->subject->before;
  return before && !before->failure
             ? rp_resident_ctas(&draft->subject->target, draft->launch.shape.threads, before->entry)
             : 0;
}

static rp_choice keep_occupancy(const rp_draft *draft, rp_choice choice) {
  for (int ctas = old_occupancy(draft); ctas > choice.ctas; ctas--) {
    rp_choice tighter = try_ctas(draft, draft->dispatch, ctas);
    if (tighter.proof.risk == RP_PROVEN)
      return tighter;
  }
  return choice;
}

void rp_plan_bounds(rp_draft *draft) {
  const rp_bounds *old = &draft->subject->bounds;
  rp_choice choice = rp_choose_entry(draft, draft->dispatch);
  if (rp_needs_bounds(draft) && choice.entry) {
    if (choice.proof.risk == RP_PROVEN && !rp_fixed_ctas(draft->subject))
      choice = keep_occupancy(draft, choice);
    const rp_shape *shape = &draft->launch.shape;
    draft->new_bounds.min_ctas = choice.ctas == old->min_ctas ? 0 : choice.ctas;
    if (rp_bound_threads(old) != shape->threads)
      memcpy(draft->new_bounds.max_threads,
             shape->size[0] ? shape->size : (int[]){shape->threads, 1, 1}, sizeof shape->size);
  }
  draft->entry = choice.entry;
  draft->proof = choice.proof;
}

static const char *name_bounds(const rp_draft *draft) {
  const char *prefix = draft->subject->module->is_ir ? "" : ".";
  const int *size = draft->new_bounds.max_threads;
  rp_text text = {.arena = draft->arena};
  if (size[0])
    rp_append(&text, "%smaxntid %d", prefix, size[0]);
  if (size[1] > 1 || size[2] > 1)
    rp_append(&text, ", %d, %d", size[1], size[2]);
  if (draft->new_bounds.min_ctas)
    rp_append(&text, "%s%s %d", size[0] ? " and " : "", *prefix ? ".minnctapersm" : "minctasm",
              draft->new_bounds.min_ctas);
  return text.at;
}

const char *rp_advise_bounds(const rp_draft *draft) {
  const char *bounds = name_bounds(draft);
  if (draft->dispatch && !draft->entry)
    return "ask for fewer CTAs an SM";
  bool is_safe = bounds && draft->proof.risk == RP_PROVEN;
  for (int i = 0; i < draft->findings.count; i++)
    is_safe &= draft->findings.at[i].code == RP_DROPPED ||
               draft->findings.at[i].code == RP_MIXED_WARPGROUP ||
               draft->findings.at[i].code == RP_SPILLS;
  if (!is_safe)
    return "launch bounds would keep the requests, but settle the other findings first";
  return rp_format(draft->arena,
                   "add %s, as __launch_bounds__(%d, %d) does in CUDA; regpool's repair adds %s",
                   bounds, draft->launch.shape.threads,
                   rp_max(draft->new_bounds.min_ctas, draft->subject->bounds.min_ctas),
                   draft->new_bounds.min_ctas && draft->new_bounds.max_threads[0] ? "them" : "it");
}

void rp_note_bounds(rp_draft *draft) {
  rp_place place = draft->subject->function->place;
  int threads = draft->launch.shape.threads, before = old_occupancy(draft);
  int after = rp_resident_ctas(&draft->subject->target, threads, draft->entry);
  rp_add_edit(draft, RP_ADDED_BOUNDS, place,
              "now has %s, without which ptxas %s its register requests; its entry count is %d%s",
              name_bounds(draft), draft->drop.is_certain ? "drops" : "may drop", draft->entry,
              after < before ? rp_format(draft->arena,
                                         ", and occupancy falls from %d CTAs an SM "
                                         "to %d",
                                         before, after)
                             : "");
  if (draft->launch.kind == RP_INFERRED)
    rp_add_finding(draft, RP_ASSUMED_THREADS, place,
                   "has no thread bound, so %d threads were inferred from its roles; a larger "
                   "launch will now fail",
                   threads)
        ->help = "declare the bound, or give the launch's size with the option threads";
}

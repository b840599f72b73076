#include "core/examine.h"

#include "core/advice.h"
#include "core/drops.h"
#include "core/inline.h"
#include "core/judge.h"
#include "core/repair.h"
#include "core/search.h"
#include "core/support.h"
#include "core/verify.h"
#include "core/work.h"

#include <string.h>

typedef struct {
  const rp_module *module;
  const rp_options *options;
  const rp_evidence *evidence;
  rp_report *report;
  rp_map before, after; // from the hash of a kernel's name to its outcome
  bool callees_request;
} examiner;

static uint64_t hash_name(const char *name) {
  return rp_hash(name, strlen(name));
}

static rp_map index_outcomes(rp_arena *arena, const rp_outcomes *outcomes) {
  rp_map index = {0};
  for (int i = 0; i < outcomes->count; i++)
    rp_map_set(arena, &index, hash_name(outcomes->at[i].kernel), i);
  return index;
}

static const rp_outcome *find_outcome(const rp_map *index, const rp_outcomes *outcomes,
                                      const char *kernel) {
  int found = rp_map_get(index, hash_name(kernel));
  return found < 0 ? NULL : &outcomes->at[found];
}

// A flag of ptxas's fills in for a directive that is missing, or replaces it if told to.
static rp_bounds bounds_with_flags(rp_bounds bounds, const rp_evidence *evidence) {
  const rp_bounds *flags = &evidence->flags;
  bool overrides = evidence->flags_override;
  if (flags->max_threads[0] && !bounds.required_threads[0] && (overrides || !bounds.max_threads[0]))
    memcpy(bounds.max_threads, flags->max_threads, sizeof bounds.max_threads);
  if (flags->min_ctas && (overrides || !bounds.min_ctas))
    bounds.min_ctas = flags->min_ctas;
  if (flags->max_registers && (overrides || !(bounds.max_registers || rp_bound_threads(&bounds))))
    bounds.max_registers = flags->max_registers;
  return bounds;
}

static const char *keep(rp_arena *arena, const char *string) {
  return string ? rp_copy(arena, string, strlen(string)) : NULL;
}

static rp_place keep_place(rp_arena *arena, rp_place place) {
  place.file = keep(arena, place.file);
  return place;
}

static void publish_finding(rp_arena *arena, const rp_options *options, rp_finding finding,
                            rp_kernel_report *out) {
  if (rp_is_allowed(options, finding.code))
    return;
  if (options->warn && !finding.is_fatal)
    finding.severity = RP_WARNING;
  else if (options->werror)
    finding.severity = RP_ERROR;
  finding.place = keep_place(arena, finding.place);
  finding.message = keep(arena, finding.message);
  finding.help = keep(arena, finding.help);
  RP_PUSH(arena, out->findings, finding);
}

static void publish_roles(rp_arena *arena, const rp_draft *draft, rp_kernel_report *out) {
  out->roles = rp_find_roles(arena, draft->dispatch, draft->graph->requests);
  rp_find_ceiling(&draft->dispatch->routes, draft->graph->requests, out->ceiling);
  out->is_proven = draft->proof.risk == RP_PROVEN;
  out->held = draft->proof.held;
  out->pool = draft->proof.pool;
}

static void publish_edits(rp_arena *arena, const rp_draft *draft, rp_kernel_report *out) {
  out->new_bounds = draft->new_bounds;
  for (int i = 0; i < draft->alternatives.count; i++)
    RP_PUSH(arena, out->alternatives, draft->alternatives.at[i]);
  for (int i = 0; i < draft->edits.count; i++) {
    rp_edit edit = draft->edits.at[i];
    RP_PUSH(arena, out->edits,
            {edit.code, keep_place(arena, edit.place), keep(arena, edit.message)});
  }
  for (int i = 0; i < draft->changes.count; i++) {
    rp_change change = draft->changes.at[i];
    rp_origin *origin = RP_NEW(arena, rp_origin, 1);
    *origin = *change.origin;
    origin->place = keep_place(arena, origin->place);
    change.origin = origin;
    RP_PUSH(arena, out->changes, change);
  }
}

// The entry count that the kernel has, or with edits will have; never one that it merely could.
static int real_entry(const rp_draft *draft) {
  if (draft->edits.count)
    return draft->entry;
  if (draft->outcome && !draft->outcome->failure)
    return draft->outcome->entry;
  return draft->drop.code ? 0 : draft->entry;
}

static void publish_outcome(rp_arena *arena, const rp_draft *draft, rp_kernel_report *out) {
  const rp_subject *subject = draft->subject;
  const rp_outcome *outcome = draft->edits.count ? subject->after : draft->outcome;
  out->shows_needs = subject->evidence->wants_needs;
  out->wants_advice = rp_wants_advice(draft);
  if (subject->search && !subject->search->is_advice)
    out->search = subject->search;
  out->is_choice_withdrawn = subject->trial && !subject->trial->keeps_counts && !draft->edits.count;
  if (!(out->is_measured = outcome && !outcome->failure && outcome->keeps_requests))
    return;
  out->spilled = outcome->spilled;
  out->serialises_wgmma = outcome->serialises_wgmma;
  out->usages = rp_copy_usages(arena, &outcome->usages);
}

// Copies the draft out of the kernel's scratch memory.
static void publish(rp_arena *arena, const rp_draft *draft, rp_kernel_report *out) {
  out->site_count = draft->graph ? draft->graph->site_blocks.count : 0;
  out->entry = real_entry(draft);
  out->judged_entry = draft->entry;
  const rp_outcome *built = draft->outcome && !draft->outcome->failure ? draft->outcome : NULL;
  out->is_lost = draft->values &&
                 (built ? !built->keeps_requests : draft->drop.code && draft->drop.is_certain);
  if (draft->launch.shape.threads)
    out->threads = draft->launch.shape.threads;
  if (draft->graph && draft->dispatch)
    publish_roles(arena, draft, out);
  for (int i = 0; i < draft->findings.count; i++)
    publish_finding(arena, &draft->subject->options, draft->findings.at[i], out);
  if (draft->edits.count)
    publish_edits(arena, draft, out);
  publish_outcome(arena, draft, out);
}

static int count_operations(const rp_code *code, rp_opcode opcode) {
  int count = 0;
  for (int i = 0; i < code->operations.count; i++)
    count += code->operations.at[i].opcode == opcode;
  return count;
}

// Finding out how each wide instruction could be split is a large part of reading a GEMM, and a
// healthy one has no use for it. Any other is read again.
static const char *judge_input(const rp_subject *subject, rp_draft *input, rp_kernel_report *out) {
  bool may_choose = rp_may_choose_counts(subject);
  for (bool is_brief = !may_choose;; is_brief = false) {
    rp_code code = {.arena = subject->arena, .skips_splits = is_brief, .wants_edges = may_choose};
    const char *error = rp_read_kernel(subject->module, subject->index, &code);
    if (error)
      return error;
    out->site_count = count_operations(&code, RP_SITE);
    *input = rp_judge(subject, &code, false);
    bool is_healthy = !input->findings.count && !input->drop.code;
    if (!is_brief || is_healthy || !count_operations(&code, RP_WIDE))
      return NULL;
  }
}

static const char *examine_kernel(const rp_subject *subject, rp_arena *arena,
                                  rp_kernel_report *out) {
  rp_draft input = {.subject = subject, .arena = subject->arena, .outcome = subject->before};
  const char *error =
      rp_may_request(subject, subject->index) ? judge_input(subject, &input, out) : NULL;
  if (error)
    return keep(arena, error);

  if (subject->evidence->wants_sharing)
    out->sharing = rp_find_sharing(arena, &input, true);
  for (int i = 0; i < out->sharing.parts.count; i++)
    out->sharing.parts.at[i].place = keep_place(arena, out->sharing.parts.at[i].place);

  rp_draft repaired;
  if (rp_repair(&input, &repaired) && rp_verify_repair(&input, &repaired)) {
    rp_note_unverified(&repaired);
    rp_give_advice(&repaired);
    publish(arena, &repaired, out);
  } else {
    rp_report_drop(&input);
    rp_verify_input(&input);
    rp_note_unverified(&input);
    rp_give_advice(&input);
    publish(arena, &input, out);
  }
  return NULL;
}

typedef struct {
  const rp_subject *subject;
  rp_arena *arena;
  rp_kernel_report out;
  const char *error;
} attempt;

static void make_attempt(void *context) {
  attempt *a = context;
  a->error = examine_kernel(a->subject, a->arena, &a->out);
}

static const char *examine_within_limit(const rp_subject *subject, rp_arena *arena,
                                        rp_kernel_report *out) {
  attempt a = {subject, arena, *out, NULL};
  if (rp_try(subject->arena, make_attempt, &a)) {
    *out = a.out;
    return a.error;
  }
  // If it was the repair that cost too much, the input's own findings must not be lost with it.
  rp_subject as_it_is = *subject;
  as_it_is.options.check = true;
  attempt check = {&as_it_is, arena, *out, NULL};
  if (!subject->options.check && rp_try(subject->arena, make_attempt, &check))
    *out = check.out;
  out->site_count = a.out.site_count; // so that expect-sites still holds
  out->sharing.obstacle = "it is past the limit on analysis work";
  if (subject->search && !subject->search->is_advice)
    out->search = subject->search;
  out->is_choice_withdrawn = true;
  publish_finding(
      arena, &subject->options,
      (rp_finding){.code = RP_UNPROVEN,
                   .severity = RP_WARNING,
                   .place = out->place,
                   .message = "is not proven safe: it is past the limit on analysis work"},
      out);
  return NULL;
}

static void expect_sites(rp_arena *arena, const rp_options *options, int sites, bool is_ir,
                         rp_kernel_report *out) {
  rp_target target = rp_find_target(out->target);
  if (sites >= options->expect_sites || (options->strip && !target.capable))
    return;
  rp_finding finding = {
      .code = RP_COMPILED_OUT,
      .severity = RP_ERROR,
      .place = out->place,
      .message = rp_format(arena,
                           "has lost requests before regpool saw it: %d of the %d expected "
                           "sites are there",
                           sites, options->expect_sites),
      .help = target.capable ? "a header's test of the target may have compiled them out; "
                               "force-including regpool/setmaxnreg.cuh corrects CUTLASS's"
                             : rp_format(arena, "%s lacks setmaxnreg: %s", target.name,
                                         rp_advise_target(arena, &target, is_ir))};
  publish_finding(arena, options, finding, out);
}

static const char *add_kernel(examiner *x, int index) {
  rp_arena *arena = x->report->arena;
  const rp_function *function = &x->module->functions.at[index];
  rp_subject subject = {.module = x->module,
                        .index = index,
                        .callees_request = x->callees_request,
                        .function = function,
                        .options = *x->options,
                        .evidence = x->evidence,
                        .before = find_outcome(&x->before, &x->evidence->before, function->name),
                        .after = find_outcome(&x->after, &x->evidence->after, function->name),
                        .bounds = bounds_with_flags(function->bounds, x->evidence)};
  for (int i = 0; i < x->evidence->trials.count; i++)
    if (strcmp(x->evidence->trials.at[i].kernel, function->name) == 0)
      subject.trial = &x->evidence->trials.at[i];
  for (int i = 0; i < x->evidence->searches.count; i++)
    if (strcmp(x->evidence->searches.at[i]->kernel, function->name) == 0)
      subject.search = x->evidence->searches.at[i];
  subject.options.expect_sites = 0;
  const char *error =
      function->options ? rp_parse_options(arena, function->options, &subject.options) : NULL;
  if (error)
    return rp_format(arena, "%s: in the options of '%s': %s", x->module->file, function->name,
                     error);
  const char *probed = x->evidence->probed;
  if (probed ? strcmp(probed, function->name) != 0
             : !rp_is_chosen(&subject.options, function->name))
    return NULL;
  if (probed)
    subject.options.check = subject.options.warn = false;
  subject.target = rp_find_target(subject.options.arch ? subject.options.arch : function->target);

  rp_kernel_report out = {.name = function->name,
                          .target = subject.target.name,
                          .function = index,
                          .place = function->place,
                          .threads = rp_bound_threads(&subject.bounds),
                          .is_quiet = subject.options.quiet};
  subject.arena = rp_open_scratch(arena);
  error = examine_within_limit(&subject, arena, &out);
  rp_close_scratch(arena);
  expect_sites(arena, &subject.options, out.site_count, x->module->is_ir, &out);
  rp_note_target(arena, &subject, &out);
  RP_PUSH(arena, x->report->kernels, out);
  return error;
}

const char *rp_examine(const rp_module *module, const rp_options *options,
                       const rp_evidence *evidence, rp_report *report) {
  examiner x = {module,
                options,
                evidence,
                report,
                index_outcomes(report->arena, &evidence->before),
                index_outcomes(report->arena, &evidence->after),
                false};
  for (int i = 0; i < module->functions.count; i++)
    x.callees_request |= !module->functions.at[i].is_kernel && module->functions.at[i].site_count;
  int first = report->kernels.count, sites = 0;
  for (int i = 0; i < module->functions.count; i++) {
    const char *error = module->functions.at[i].is_kernel ? add_kernel(&x, i) : NULL;
    if (error)
      return error;
  }
  for (int k = first; k < report->kernels.count; k++)
    sites += report->kernels.at[k].site_count;
  if (report->kernels.count > first && !evidence->probed)
    expect_sites(report->arena, options, sites, module->is_ir, &report->kernels.at[first]);
  return rp_strip_device_functions(module, options, report);
}

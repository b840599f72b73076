#include "judge.h"

#include "generate.h"
#include "truth.h"
#include "verdict.h"

#include <stdio.h>
#include <string.h>

enum { WARPGROUP = 128, OPTIMISED_ODDS = 16 };

// One version of the kernel, as PTX.
typedef struct {
  const char *ptx;
  program code;
  behaviour without[MOST_WARPS + 1]; // its requests, by the launch's warps; once it has been needed
  assembly built;
} version;

static struct {
  const trial *how;
  const kernel *kernel;
  long *tallies;
  char options[64];
  bool is_wrong;
} now;

static void wrong(const char *where, const char *what, const verdict *v) {
  printf("seed %ld: %s: %s\n", current_seed, where, what);
  if (v && now.how->is_verbose)
    printf("%s", v->said.at);
  now.is_wrong = true;
}

static const char *options_with(const char *more) {
  static char joined[96];
  snprintf(joined, sizeof joined, "%s;%s", now.options, more);
  return joined;
}

// A repair is mostly the same with ptxas as without.
static assembly assemble_once(const char *ptx, const char *target) {
  static text texts[8];
  static assembly results[COUNT_OF(texts)];
  static int oldest;
  for (int i = 0; i < COUNT_OF(texts); i++)
    if (texts[i].size && strcmp(texts[i].at, ptx) == 0)
      return results[i];
  oldest = (oldest + 1) % COUNT_OF(texts);
  clear(&texts[oldest]);
  append(&texts[oldest], "%s", ptx);
  return results[oldest] = assemble(now.how->ptxas, ptx, target);
}

// Where ptxas runs, it has the last word.
static void read_version(const char *ptx, version *out) {
  out->ptx = ptx;
  memset(out->without, 0, sizeof out->without);
  parse_program(ptx, &out->code);
  out->built = predict(&out->code);
  if (!now.how->ptxas)
    return;
  assembly real = assemble_once(ptx, out->code.has_plain_target ? "sm_90" : "sm_90a");
  if (now.how->is_verbose)
    printf("ptxas: fate %d, entry %d; predicted: fate %d, entry %d\n", real.fate, real.entry,
           out->built.fate, out->built.entry);
  out->built = real;
}

static behaviour run_at(const version *v, const int size[3], int entry, bool is_thorough) {
  return observe(&v->code, size, entry, now.kernel->inputs, is_thorough);
}

static behaviour run_without_requests(version *v, const int size[3]) {
  behaviour *seen = &v->without[(thread_count(size) + 31) / 32];
  if (!seen->runs[FINISHED] && !seen->runs[HUNG])
    *seen = run_at(v, size, 0, false);
  return *seen;
}

// The proof is only of launches that would finish if the requests did nothing. At a size that it
// was not written for, a kernel may not.
static bool fails_anyway(const version *v, const int size[3]) {
  behaviour without = run_at(v, size, 0, true);
  return can_fail(&without);
}

static bool knows_launch(void) {
  return now.kernel->plan.declared.required[0] || now.options[0];
}

// The launch that a verdict is about. regpool is told it, or takes the bound, or infers it.
static void judged_launch(const verdict *said, int size[3]) {
  const plan *p = &now.kernel->plan;
  memcpy(size, p->size, sizeof p->size);
  if (!knows_launch() && p->size[1] == 1 && (p->declared.most[0] || said->threads))
    size[0] = p->declared.most[0] ? p->declared.most[0] : said->threads;
}

// Dropped requests are judged as they would be with one CTA's bounds.
static int judged_entry(const version *v, const int size[3]) {
  if (v->built.fate == KEPT)
    return v->built.entry;
  assembly predicted = predict(&v->code);
  if (predicted.entry)
    return predicted.entry;
  int threads = v->code.most[0] ? thread_count(v->code.most) : thread_count(size);
  bool is_fixed = v->code.max_registers && !v->code.min_ctas;
  return entry_with_bounds(&v->code, threads, v->code.min_ctas ? v->code.min_ctas : !is_fixed);
}

static bool predicts_failure(const verdict *said) {
  return says(said, "error:pool-deadlock") || says(said, "error:wrong-direction") ||
         says(said, "error:call-needs-registers") || says(said, "error:unlaunchable");
}

static bool is_clean(const verdict *said) {
  return !said->has_error && !says(said, ":unproven");
}

static void check_fate(const char *where, const version *v, const verdict *said) {
  fate fate = v->built.fate;
  if (fate == OUT_OF_REGISTERS)
    return;
  if (fate == KEPT && says(said, "error:dropped"))
    wrong(where, "ptxas keeps the requests, but they are said to be dropped", said);
  if (fate != KEPT && fate != REFUSED && v->code.sites && !said->has_error &&
      !says(said, ":dropped") && !says(said, ":unproven"))
    wrong(where, "ptxas may drop the requests, and nothing says so", said);
  if (fate == REFUSED && is_clean(said) && !says(said, ":dropped"))
    wrong(where, "a clean verdict, but ptxas refuses the kernel", said);
  if ((says(said, ":bad-count") && !v->code.has_bad_count) ||
      (says(said, ":unsupported-target") && !v->code.has_plain_target) ||
      (says(said, "error:unknown-threads") && knows_launch()) || says(said, ":wide-instruction") ||
      says(said, ":compiled-out") || says(said, ":unreadable") ||
      (says(said, ":ptxas-failed") && fate != REFUSED))
    wrong(where, "an error has no cause", said);
  if (fate == KEPT && v->code.largest_increase && said->entry && said->entry != v->built.entry &&
      predict(&v->code).fate == KEPT)
    wrong(where, "the entry count is not ptxas's", said);
}

// Returns what the runs were like.
static behaviour check_verdict(const char *where, const version *v, const verdict *said) {
  int size[3];
  judged_launch(said, size);
  check_fate(where, v, said);
  if (v->code.has_bad_count || v->code.has_plain_target)
    return (behaviour){0};
  int entry = judged_entry(v, size);
  behaviour seen = run_at(v, size, entry, false);
  if (predicts_failure(said) && !seen.is_certain)
    seen = run_at(v, size, entry, true);
  if (now.how->is_verbose)
    printf("%s: %s\n%s  at %dx%dx%d, entry %d: %d runs finish, %d hang, %d fault\n", where,
           said->findings.at, said->said.at, size[0], size[1], size[2], entry, seen.runs[FINISHED],
           seen.runs[HUNG], seen.runs[FAULTED]);
  const char *fault = NULL;
  if (predicts_failure(said) && !seen.is_certain && !(v->built.fate == REFUSED && can_fail(&seen)))
    fault = can_fail(&seen) ? "an error, but each request is also made in a run that finishes"
                            : "an error, but every run finishes";
  if (is_clean(said) && can_fail(&seen) && v->built.fate == KEPT)
    fault = "a clean verdict, but a run hangs or faults";
  if (fault && !fails_anyway(v, size))
    wrong(where, fault, NULL);
  return seen;
}

static void check_agreement(const char *where, const verdict *of_ptx, const verdict *of_ir) {
  if (strcmp(of_ptx->findings.at, of_ir->findings.at) == 0 && of_ptx->entry == of_ir->entry &&
      of_ptx->threads == of_ir->threads)
    return;
  static text both;
  clear(&both);
  append(&both, "the readers disagree: PTX has %s(entry %d, %d threads), and IR %s(%d, %d)",
         of_ptx->findings.at, of_ptx->entry, of_ptx->threads, of_ir->findings.at, of_ir->entry,
         of_ir->threads);
  wrong(where, both.at, of_ir);
}

static void check_launch(const char *where, version *before, const version *after,
                         const int size[3], const verdict *said) {
  behaviour without = run_without_requests(before, size);
  if (can_fail(&without))
    return;
  behaviour with = run_at(after, size, after->built.entry, false);
  if (can_fail(&with) && fails_anyway(before, size))
    return;
  if (can_fail(&with))
    wrong(where, "the repaired kernel hangs or faults", said);
  else if (with.results != without.results)
    wrong(where, "the repaired kernel has other results", said);
}

// With only an upper bound on its threads, a kernel may be launched with any number of warpgroups
// that reaches all of its sites.
static void check_smaller_launches(const char *where, version *before, const version *after,
                                   int size[3], const verdict *said) {
  behaviour whole = run_without_requests(before, size);
  while (!knows_launch() && size[1] == 1 && (size[0] = (size[0] - 1) / WARPGROUP * WARPGROUP)) {
    behaviour part = run_without_requests(before, size);
    if (memcmp(part.reached, whole.reached, sizeof whole.reached) != 0)
      return;
    // A release that is added for idle warps cannot help a launch that lacks them, and hung before.
    if (after->code.sites > before->code.sites && before->built.fate == KEPT) {
      behaviour old = run_at(before, size, before->built.entry, false);
      if (can_fail(&old))
        continue;
    }
    check_launch(where, before, after, size, said);
  }
}

static void check_repair(const char *where, version *before, const char *ptx, const verdict *said) {
  static version after;
  read_version(ptx, &after);
  if (now.how->is_verbose)
    printf("%s:\n%s", where, said->said.at);
  if (after.built.fate != KEPT && after.code.sites) {
    wrong(where, "ptxas does not keep the repaired kernel's requests", said);
    return;
  }
  int size[3];
  judged_launch(said, size);
  check_launch(where, before, &after, size, said);
  check_smaller_launches(where, before, &after, size, said);
}

static void count_repair(tally kind, const verdict *said) {
  now.tallies[kind]++;
  now.tallies[REPAIRS_OF_CODE] += strcmp(said->edits.at, "note:added-bounds ") != 0;
}

static bool is_new(text *last, const text *output) {
  if (last->size && strcmp(last->at, output->at) == 0)
    return false;
  clear(last);
  append(last, "%s", output->at);
  return true;
}

// Where `rebalance` has nothing to answer, kernels take turns with it and without it.
static bool is_worth_trying(const verdict *checked, bool rebalances) {
  return predicts_failure(checked) || says(checked, ":bad-count") || says(checked, ":unproven") ||
         rebalances == (current_seed / 2 % 2 != 0);
}

static void fix_ptx(version *v, const verdict *checked, const char *ptxas) {
  static verdict once, twice;
  static text last;
  clear(&last);
  for (int rebalances = 0; rebalances < 2; rebalances++) {
    if (!is_worth_trying(checked, rebalances))
      continue;
    const char *options = options_with(rebalances ? "rebalance" : "");
    const char *where = rebalances ? "fix of PTX with rebalance" : "fix of PTX";
    ask_about_ptx(v->ptx, options, true, ptxas, &once);
    bool is_changed = once.output.size && strcmp(once.output.at, v->ptx) != 0;
    if (!once.has_error && is_changed != (once.edits.size > 0))
      wrong(where, "the notes do not match the output", &once);
    if (is_changed && !checked->findings.size)
      wrong(where, "a healthy kernel was changed", &once);
    if (!is_changed && !once.has_error && checked->has_error)
      wrong(where, "an error went away without an edit", &once);
    if (!is_changed)
      continue;
    ask_about_ptx(once.output.at, options, true, ptxas, &twice);
    if (strcmp(once.output.at, twice.output.at) != 0)
      wrong(where, "twice is not the same as once", &twice);
    else if (is_new(&last, &once.output)) {
      count_repair(PTX_REPAIRS, &once);
      check_repair(where, v, once.output.at, &once);
    }
  }
}

static void fix_ir(version *v, const char *ir, const verdict *checked) {
  static verdict once, twice;
  static text last, ptx;
  clear(&last);
  for (int rebalances = 0; rebalances < 2; rebalances++) {
    if (!is_worth_trying(checked, rebalances))
      continue;
    const char *options = options_with(rebalances ? "rebalance" : "");
    const char *where = rebalances ? "fix of IR with rebalance" : "fix of IR";
    ask_about_ir(ir, options, &once);
    if (once.output.size && !checked->findings.size)
      wrong(where, "a healthy kernel was changed", &once);
    if (!once.output.size && !once.has_error && checked->has_error)
      wrong(where, "an error went away without an edit", &once);
    if (!once.output.size)
      continue;
    ask_about_ir(once.output.at, options, &twice);
    if (twice.edits.size || twice.has_error)
      wrong(where, "twice is not the same as once", &twice);
    if (is_new(&last, &once.output)) {
      count_repair(IR_REPAIRS, &once);
      compile(once.output.at, &ptx);
      check_repair(where, v, ptx.at, &once);
    }
  }
}

static tally nature_of(const version *v, const behaviour *seen) {
  if (v->built.fate >= REFUSED)
    return IS_REFUSED;
  if (seen->is_certain)
    return seen->runs[HUNG] ? ALWAYS_HANGS : ALWAYS_FAULTS;
  return can_fail(seen) ? SOMETIMES_FAILS : v->built.fate == KEPT ? IS_HEALTHY : IS_DROPPED;
}

static void give_threads(void) {
  const int *size = now.kernel->plan.size;
  snprintf(now.options, sizeof now.options, "threads=%dx%dx%d", size[0], size[1], size[2]);
}

static void count_verdict(const version *v, const behaviour *seen, const verdict *said) {
  now.tallies[nature_of(v, seen)]++;
  now.tallies[says(said, ":unproven") ? SAID_UNPROVEN
              : said->has_error       ? SAID_ERROR
                                      : SAID_CLEAN]++;
}

static void list_unproven(const char *why, const verdict *said) {
  const char *end = strstr(said->said.at, "[unproven]"), *line = end;
  if (!end || !now.how->lists_unproven)
    return;
  while (line > said->said.at && line[-1] != '\n')
    line--;
  printf("seed %ld %s: %.*s\n", current_seed, why, (int)(end - line), line);
}

static void count_unproven(const behaviour *seen, const verdict *said) {
  now.tallies[STILL_UNPROVEN]++;
  now.tallies[UNPROVEN_BUT_FINISHES] += !can_fail(seen);
  list_unproven(seen->is_certain ? "fails" : can_fail(seen) ? "may fail" : "finishes", said);
}

// Whether, of the launches that the bounds allow and that reach every site, one finishes and
// another fails for its requests alone. No verdict but `unproven` then holds for both.
static bool launch_decides(const version *v, const verdict *said) {
  static const int WIDTHS[] = {0, 32, WARPGROUP};
  int judged[3];
  judged_launch(said, judged);
  const int *written = now.kernel->plan.size;
  int most = v->code.most[0] ? thread_count(v->code.most) : 32 * MOST_WARPS;
  int entry = judged_entry(v, judged);
  behaviour whole = run_at(v, written, 0, false), seen = run_at(v, written, entry, false);
  for (int threads = WARPGROUP; threads <= most; threads += WARPGROUP)
    for (int i = 0; i < COUNT_OF(WIDTHS); i++) {
      int width = WIDTHS[i] ? WIDTHS[i] : threads, size[3] = {width, threads / width, 1};
      behaviour without = run_at(v, size, 0, false);
      if (can_fail(&without) || memcmp(without.reached, whole.reached, sizeof whole.reached) != 0 ||
          !can_launch(size, entry))
        continue;
      behaviour with = run_at(v, size, entry, false);
      if (can_fail(&with) != can_fail(&seen))
        return true;
    }
  return false;
}

// LLVM's optimiser reshapes the kernel as a front end would. What comes out is judged afresh.
static void judge_optimised(bool was_unproven) {
  static version compiled;
  static verdict of_ptx, of_ir;
  static text ir, ptx;
  optimise(now.kernel->ir.at, "default<O2>", &ir);
  compile(ir.at, &ptx);
  read_version(ptx.at, &compiled);
  ask_about_ptx(ptx.at, now.options, false, NULL, &of_ptx);
  ask_about_ir(ir.at, options_with("check"), &of_ir);
  check_verdict("check of compiled PTX", &compiled, &of_ptx);
  check_verdict("check of optimised IR", &compiled, &of_ir);
  fix_ptx(&compiled, &of_ptx, NULL);
  if (of_ir.findings.size)
    fix_ir(&compiled, ir.at, &of_ir);
  now.tallies[OPTIMISED]++;
  if (was_unproven)
    return;
  now.tallies[OPTIMISED_UNPROVEN] += says(&of_ptx, ":unproven") || says(&of_ir, ":unproven");
  list_unproven("after -O2", says(&of_ir, ":unproven") ? &of_ir : &of_ptx);
}

// Returns whether the kernel is unproven. `is_first` is false where it has been counted already.
static bool judge_kernel(version *v, bool is_first) {
  static verdict of_ptx, of_ir;
  static text promoted;
  const char *ir = now.kernel->ir.at;
  if (current_seed % 2) {
    optimise(ir, "mem2reg", &promoted);
    ir = promoted.at;
  }
  ask_about_ptx(v->ptx, now.options, false, NULL, &of_ptx);
  ask_about_ir(ir, options_with("check"), &of_ir);
  behaviour seen = check_verdict("check of PTX", v, &of_ptx);
  bool is_unproven = says(&of_ptx, ":unproven");
  if (is_first)
    count_verdict(v, &seen, &of_ptx);
  if (is_unproven && knows_launch())
    count_unproven(&seen, &of_ptx);
  else if (is_unproven && launch_decides(v, &of_ptx))
    now.tallies[LAUNCH_DECIDES]++;
  else if (is_unproven)
    list_unproven("without its launch", &of_ptx);
  check_agreement("check", &of_ptx, &of_ir);
  fix_ptx(v, &of_ptx, NULL);
  fix_ir(v, ir, &of_ir);
  if (now.how->ptxas) {
    ask_about_ptx(v->ptx, now.options, false, now.how->ptxas, &of_ptx);
    check_verdict("check of PTX with ptxas", v, &of_ptx);
    if (v->built.fate == OUT_OF_REGISTERS && !of_ptx.has_error)
      wrong("check of PTX with ptxas", "no error, but ptxas runs out of registers", &of_ptx);
    if (of_ptx.findings.size)
      fix_ptx(v, &of_ptx, now.how->ptxas);
    now.tallies[ASSEMBLED] += is_first;
  }
  if (is_first && scramble((uint64_t)current_seed) % OPTIMISED_ODDS == 0 &&
      !v->code.has_plain_target)
    judge_optimised(is_unproven);
  return is_unproven;
}

void judge(long seed, const trial *how, long tallies[TALLY_COUNT]) {
  static version written;
  current_seed = seed;
  now = (__typeof__(now)){.how = how, .kernel = generate(seed, how->is_wild), .tallies = tallies};
  const plan *p = &now.kernel->plan;
  if (p->gives_threads)
    give_threads();
  read_version(now.kernel->ptx.at, &written);
  behaviour without = how->is_wild ? run_at(&written, p->size, 0, false) : (behaviour){0};
  if (can_fail(&without)) {
    tallies[LEFT_OUT]++;
    return;
  }
  tallies[KERNELS]++;
  // A user whose kernel is unproven for want of its launch is told to give it.
  if (judge_kernel(&written, true) && !knows_launch()) {
    give_threads();
    judge_kernel(&written, false);
  }
  tallies[WRONG] += now.is_wrong;
}

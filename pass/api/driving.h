// The driver's state, which its parts share.
#ifndef RP_API_DRIVING_H
#define RP_API_DRIVING_H

#include "api/driver.h"
#include "core/search.h"

// The input at one stage of its repair.
typedef struct {
  rp_text ptx; // `at` is null until it has been emitted
  rp_assembly assembly;
} rp_version;

typedef struct {
  rp_arena *arena;
  const rp_job *job;
  regpool_report *result;
  const char *file;
  rp_options options;
  bool wants_ptxas;
  rp_ptxas ptxas;

  rp_ir *ir;
  const rp_module *module;
  bool is_edited;

  rp_site_kernels subjects;
  int chosen_count;
  bool has_one_kernel;
  const char *arch;   // from the options
  const char *target; // from the input
  rp_evidence evidence;
  rp_version original, repaired;
  RP_VECTOR(rp_version) known; // whole modules that ptxas has seen

  const char *stage; // these three are for the host's progress bar
  int done, total;
} rp_driver;

// driver.c

// What ptxas made of this very text, or null.
const rp_version *rp_recall(const rp_driver *d, const rp_text *ptx);
// Runs ptxas on the whole module, or has the host do so.
const char *rp_assemble_module(const rp_driver *d, rp_arena *arena, rp_version *version);

// Each function below returns null, or why the driver must stop.

// probes.c: builds of the input with other counts.

typedef struct {
  rp_trial trial;
  bool is_whole; // it has every kernel's repairs and a cubin, and so can be run

  const char *rejection;
  rp_version version; // valid only if `is_whole`
} rp_probe;

// Proves and assembles each probe, several at a time.
const char *rp_run_probes(rp_driver *d, rp_search *search, rp_probe *probes, int count);
// Counts steps that are done, and tells the host.
const char *rp_advance(rp_driver *d, int steps);

// choose.c: these go by the report of the latest examination, and add to the evidence.

const char *rp_choose_alternatives(rp_driver *d);
const char *rp_seek_advice(rp_driver *d);
const char *rp_tune_kernels(rp_driver *d);

// bench.c

enum { RP_FINALISTS = 4, RP_DEFAULT_ROUNDS = 7 };
// The most steps that rp_time_finalists takes.
int rp_bench_steps(const regpool_tuning *tuning);
// Times the best candidates with the user's command, and chooses among them.
const char *rp_time_finalists(rp_driver *d, rp_search *search);

// The trial that gives the kernel a candidate's counts.
static inline rp_trial rp_trial_of(const rp_search *search, int index) {
  const rp_candidate *candidate = &search->candidates.at[index];
  return (rp_trial){.kernel = search->kernel,
                    .counts = candidate->counts,
                    .keeps_counts = candidate->is_original};
}

#endif

#include "api/driver.h"

#include "core/examine.h"
#include "core/inline.h"
#include "outcome/outcome.h"
#include "outcome/system.h"

#include <string.h>

// The input at one stage of its repair.
typedef struct {
  rp_text ptx; // `at` is null until it has been emitted
  rp_assembly assembly;
} version;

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
  const char *arch;   // from the options
  const char *target; // from the input
  rp_evidence evidence;
  version original, repaired;
} driver;

// Backends put the file before some causes and not before others.
static const char *after_file(const driver *d, const char *cause) {
  size_t size = strlen(d->file);
  return strncmp(cause, d->file, size) == 0 && cause[size] == ':' ? cause + size + 1 : NULL;
}

static const char *in_file(const driver *d, const char *cause) {
  return !cause || after_file(d, cause) ? cause : rp_format(d->arena, "%s: %s", d->file, cause);
}

static void close_input(void *context) {
  driver *d = context;
  if (d->ir)
    d->job->backend->close(d->ir);
  d->ir = NULL;
}

static const char *read_input(driver *d) {
  close_input(d);
  d->is_edited = false;
  rp_ir *ir = NULL;
  const char *failure =
      d->job->backend->open(d->arena, d->file, d->job->bytes, d->job->size, &ir, &d->module);
  d->ir = failure ? NULL : ir;
  return failure;
}

static bool reaches_site(const driver *d, int kernel) {
  rp_code code = {.arena = d->arena};
  if (rp_read_kernel(d->module, kernel, &code))
    return false; // the examination will report it, if the kernel matters
  for (int i = 0; i < code.operations.count; i++)
    if (code.operations.at[i].opcode == RP_SITE)
      return true;
  return false;
}

static void find_subjects(driver *d) {
  bool callees_have_sites = false;
  for (int f = 0; f < d->module->functions.count; f++) {
    const rp_function *function = &d->module->functions.at[f];
    callees_have_sites |= !function->is_kernel && function->site_count;
    d->target = d->target ? d->target : function->target;
  }
  d->arch = d->options.arch;
  for (int f = 0; f < d->module->functions.count; f++) {
    const rp_function *kernel = &d->module->functions.at[f];
    if (!kernel->is_kernel ||
        !(kernel->site_count || (callees_have_sites && kernel->makes_calls && reaches_site(d, f))))
      continue;
    rp_options own = d->options;
    (void)rp_parse_options(d->arena, kernel->options, &own); // the examination reports a bad one
    bool is_chosen = rp_is_chosen(&d->options, kernel->name);
    RP_PUSH(d->arena, d->subjects, (rp_site_kernel){kernel->name, is_chosen});
    if (is_chosen && !d->chosen_count) {
      d->arch = own.arch;
      d->target = kernel->target ? kernel->target : d->target;
    }
    d->chosen_count += is_chosen;
  }
}

static const char *emit(const driver *d, rp_format_kind format, rp_text *out) {
  if (!d->is_edited && format == d->job->format) {
    *out = (rp_text){d->arena, (char *)d->job->bytes, d->job->size, 0};
    return NULL;
  }
  if (format == RP_FORMAT_PTX && d->module->is_ir && !d->arch && !d->target)
    return "the IR names no target, so give one with the option arch";
  rp_text text = {.arena = d->arena};
  const char *cause = d->job->backend->write(d->ir, format, d->arch, &text);
  if (!cause)
    *out = text;
  return cause;
}

static const char *assemble(driver *d, version *v) {
  const char *cause = v->ptx.at || !d->ptxas.path ? NULL : emit(d, RP_FORMAT_PTX, &v->ptx);
  if (cause) {
    const char *rest = after_file(d, cause);
    v->assembly.unverified = rest ? rest + strspn(rest, " ") : cause;
    return NULL;
  }
  rp_program program = {v->ptx.at, v->ptx.size, d->arch ? d->arch : d->target};
  if (d->ptxas.path && !program.target) {
    v->assembly.unverified = "the input names no target, so give one with the option arch";
    return NULL;
  }
  if (d->job->assemble)
    return d->job->assemble(d->job->context, d->arena, &d->ptxas, &program, &d->subjects,
                            &v->assembly);
  return rp_assemble(d->arena, &d->ptxas, &program, &d->subjects, &v->assembly);
}

static const char *measure_original(driver *d) {
  const char *failure = assemble(d, &d->original);
  const rp_assembly *assembly = &d->original.assembly;
  d->evidence.before = assembly->outcomes;
  d->evidence.unverified = assembly->unverified;
  // LLVM renames a local kernel whose name PTX does not allow, and drops one that is defined
  // elsewhere.
  if (!assembly->unverified && !assembly->refusal && assembly->outcomes.count < d->chosen_count)
    d->evidence.unverified = "a kernel of the input is not in the cubin under its own name";
  return failure;
}

static const char *examine_and_apply(driver *d) {
  rp_report *report = &d->result->report;
  *report = (rp_report){.arena = d->arena, .file = d->file};
  const char *failure = rp_examine(d->module, &d->options, &d->evidence, report);
  if (!failure && (d->is_edited = rp_has_edits(report)))
    d->job->backend->apply(d->ir, report);
  return failure;
}

// ptxas dealt with the original, so where it gives no answer now, the repair is the cause.
static void refuse_all(driver *d, const char *cause) {
  for (int i = 0; i < d->subjects.count; i++)
    if (d->subjects.at[i].is_chosen)
      RP_PUSH(d->arena, d->evidence.after,
              (rp_outcome){.kernel = d->subjects.at[i].name, .failure = cause});
}

static const char *verify_repair(driver *d) {
  const char *failure = assemble(d, &d->repaired);
  if (failure)
    return failure;
  d->evidence.after = d->repaired.assembly.outcomes;
  if (d->repaired.assembly.unverified)
    refuse_all(d, d->repaired.assembly.unverified);
  // IR has been changed in place, and the second examination must see what the first one saw.
  return (failure = read_input(d)) ? failure : examine_and_apply(d);
}

static bool same_text(const rp_text *a, const rp_text *b) {
  return a->at && b->at && a->size == b->size && memcmp(a->at, b->at, a->size) == 0;
}

static const char *write_output(driver *d) {
  version last = {0};
  rp_text *output = &d->result->output;
  const char *failure = NULL;
  if (!d->is_edited && d->job->output_format == RP_FORMAT_PTX && d->original.ptx.at)
    last = d->original;
  else if ((failure = emit(d, d->job->output_format, &last.ptx)))
    return failure;
  if (!d->job->wants_cubin) {
    // The report outlives the caller's bytes.
    if (last.ptx.at == d->job->bytes)
      rp_append_bytes(output, last.ptx.at, last.ptx.size);
    else
      *output = last.ptx;
    return NULL;
  }
  if (same_text(&last.ptx, &d->repaired.ptx)) {
    last = d->repaired;
  } else if (last.ptx.at != d->original.ptx.at) {
    d->subjects.count = 0; // only the cubin is wanted
    failure = assemble(d, &last);
  }
  const char *cause = last.assembly.unverified ? last.assembly.unverified : last.assembly.refusal;
  if (!failure && cause)
    return rp_format(d->arena, "cannot make a cubin: %s", cause);
  *output = last.assembly.cubin;
  return failure;
}

static const char *drive(void *context) {
  driver *d = context;
  const char *failure = read_input(d);
  if (failure)
    return failure;
  find_subjects(d);
  if (d->chosen_count && d->wants_ptxas && (failure = measure_original(d)))
    return failure;
  if ((failure = examine_and_apply(d)))
    return failure;
  if (d->is_edited && d->evidence.before.count && (failure = verify_repair(d)))
    return failure;
  return d->job->repairs && !rp_has_errors(&d->result->report) ? write_output(d) : NULL;
}

const char *rp_drive(regpool_report *report, const rp_options *options, const rp_job *job) {
  driver d = {.arena = &report->arena, .job = job, .result = report, .options = *options};
  d.evidence = job->evidence;
  d.file = report->report.file = rp_copy(d.arena, job->file, strlen(job->file));
  d.options.check |= !job->repairs;
  d.wants_ptxas = !job->ptxas || strcmp(job->ptxas, REGPOOL_NO_PTXAS) != 0;
  const char *failure = d.wants_ptxas ? rp_find_ptxas(d.arena, job->ptxas, &d.ptxas) : NULL;
  return failure ? failure : in_file(&d, rp_protect(d.arena, &d, drive, close_input));
}

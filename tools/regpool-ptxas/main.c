// ptxas's command line, with repair and verification.
#include "../regpool/files.h"
#include "ending.h"
#include "inspect.h"
#include "journal.h"
#include "session.h"

#include "outcome/log.h"
#include "outcome/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  rp_arena *arena;
  char **words;
  ptxas_command command;
  ptxas_runs runs;
  rp_text *texts; // of the inputs, with the repairs so far
  bool has_errors;
  wrapper_journal journal;
} wrapper;

static int give_up(wrapper *w, const char *cause) {
  add_remark(&w->journal, RP_ERROR, cause);
  deliver_journal(&w->journal, true);
  return REGPOOL_FAILED;
}

static int become_ptxas(wrapper *w) {
  const rp_ptxas *ptxas = &w->runs.ptxas;
  w->words[0] = (char *)ptxas->path;
  execve(ptxas->path, w->words, rp_ptxas_environment(w->arena, ptxas));
  const char *cause = rp_describe_errno(w->arena, errno);
  w->journal = open_journal(w->arena);
  return give_up(w, rp_format(w->arena, "%s does not start: %s", ptxas->path, cause));
}

static void let_through(wrapper *w, const char *cause) {
  add_remark(&w->journal, RP_WARNING, rp_format(w->arena, "%s; it goes to ptxas unchecked", cause));
}

static void inspect(wrapper *w, int index) {
  regpool_report *report;
  int status = inspect_input(&w->runs, w->texts, index, getenv(SESSION_OPTIONS), &report);
  if (status == REGPOOL_FAILED && !w->runs.failure)
    let_through(w, regpool_report_failure(report));
  add_report(&w->journal, report);
  w->has_errors |= status == REGPOOL_ERRORS;
  size_t size;
  const char *output = regpool_report_output(report, &size);
  rp_text *text = &w->texts[index];
  if (output && (size != text->size || memcmp(output, text->at, size) != 0))
    *text = (rp_text){.at = rp_copy(w->arena, output, size), .size = size};
  regpool_report_free(report);
}

// A repair that could not be verified was never assembled in earnest, and must not cost the build.
static bool assemble(wrapper *w, past_run *result) {
  if (!w->has_errors && !is_original(&w->command, w->texts)) {
    if (!run_ptxas(&w->runs, w->texts, NULL, true, result))
      return false;
    if (!result->run.unfinished && !result->run.status && !result->run.signal)
      return true;
    add_remark(&w->journal, RP_WARNING, "ptxas fails on the repaired input, so no edit was made");
  }
  return run_ptxas(&w->runs, original_texts(&w->command), NULL, false, result);
}

static void echo(rp_arena *arena, const past_run *result) {
  rp_text log = result->run.log;
  if (result->adds_verbose) {
    log = (rp_text){.arena = arena};
    rp_append_brief_log(&log, result->run.log.at, result->run.log.size);
  }
  rp_write_all(STDOUT_FILENO, result->run.printed.at, result->run.printed.size);
  rp_write_all(STDERR_FILENO, log.at, log.size);
}

static int finish(wrapper *w) {
  past_run result;
  if (w->runs.failure || !assemble(w, &result))
    return give_up(w, w->runs.failure);
  echo(w->arena, &result);
  const rp_ptxas_run *run = &result.run;
  int status = run->status ? run->status : w->has_errors ? REGPOOL_ERRORS : REGPOOL_OK;
  if (!status && !run->signal && run->cubin.at) {
    const char *path = strcmp(w->command.output, "-") == 0 ? "./-" : w->command.output;
    const char *cause = write_output(w->arena, path, run->cubin.at, run->cubin.size);
    if (cause)
      return give_up(w, rp_format(w->arena, "cannot write to %s: %s", w->command.output, cause));
  }
  deliver_journal(&w->journal, status || run->signal);
  return run->signal ? die_by(run->signal) : status;
}

static const char *read_options(rp_arena *arena, rp_options *options) {
  const char *cause = rp_parse_options(arena, getenv("REGPOOL_OPTIONS"), options);
  return cause ? rp_format(arena, "REGPOOL_OPTIONS: %s", cause)
               : rp_parse_options(arena, getenv(SESSION_OPTIONS), options);
}

static int run(rp_arena *arena, int count, char **words) {
  wrapper w = {.arena = arena, .words = words, .journal = open_journal(arena)};
  const char *cause = rp_find_ptxas(arena, NULL, &w.runs.ptxas);
  if (!cause && !w.runs.ptxas.path)
    cause = "no ptxas was found; put it on PATH, or set REGPOOL_PTXAS or CUDA_HOME";
  if (!cause && getenv(RP_STARTED))
    return become_ptxas(&w);
  rp_options options = {0};
  if (cause || (cause = read_options(arena, &options)))
    return give_up(&w, cause);

  w.command = parse_command(arena, count, words);
  w.runs.command = &w.command;
  w.texts = original_texts(&w.command);
  rp_ints subjects = {0};
  for (int i = 0; i < w.command.inputs.count && !w.command.is_question; i++) {
    const ptxas_input *input = &w.command.inputs.at[i];
    if (input->problem)
      let_through(&w, rp_format(arena, "%s: %s", input->name, input->problem));
    else if (may_matter(input, &options))
      RP_PUSH(arena, subjects, i);
  }
  if (!subjects.count && !w.command.has_read_pipes) {
    if (!w.command.is_question)
      deliver_journal(&w.journal, false);
    return become_ptxas(&w);
  }
  signal(SIGXFSZ, SIG_IGN); // so that a write past the file size limit fails like any other
  for (int i = 0; i < subjects.count && !w.runs.failure; i++)
    inspect(&w, subjects.at[i]);
  return finish(&w);
}

int main(int count, char **words) {
  static jmp_buf out_of_memory;
  static rp_arena arena = {.out_of_memory = &out_of_memory};
  if (setjmp(out_of_memory)) {
    fputs("regpool-ptxas: error: out of memory\n", stderr);
    return REGPOOL_FAILED;
  }
  int status = run(&arena, count, words);
  rp_release(&arena);
  return status;
}

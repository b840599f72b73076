// The commands check and fix.
#include "backends.h"
#include "commands.h"
#include "files.h"
#include "terminal.h"

#include "api/driver.h"
#include "api/json.h"
#include "api/ptx_backend.h"
#include "outcome/find.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  const char *extension;
  rp_format_kind format;
  bool is_cubin;
} output_form;

static const output_form output_forms[] = {{".ll", RP_FORMAT_LL, false},
                                           {".bc", RP_FORMAT_BC, false},
                                           {".ptx", RP_FORMAT_PTX, false},
                                           {".cubin", RP_FORMAT_PTX, true}};

typedef struct {
  const tool_arguments *arguments;
  const char *path;
} task;

static bool is_standard(const char *path) {
  return path && strcmp(path, "-") == 0;
}

// Any other name keeps the form of the input.
static const output_form *find_output_form(const char *path) {
  const char *extension = path ? strrchr(path, '.') : NULL;
  for (int i = 0; extension && i < RP_COUNT_OF(output_forms); i++)
    if (strcasecmp(extension, output_forms[i].extension) == 0)
      return &output_forms[i];
  return NULL;
}

static const char *prepare_job(rp_arena *arena, const task *t, rp_job *job) {
  rp_text content = {.arena = arena};
  const char *cause;
  if ((cause = read_input(t->path, &content)) || (cause = tell_format(&content, &job->format)))
    return cause;
  const char *output = t->arguments->output;
  const output_form *form = find_output_form(output);
  job->bytes = content.at;
  job->size = content.size;
  job->ptxas = t->arguments->ptxas;
  job->repairs = output != NULL;
  job->output_format = form ? form->format : job->format;
  job->wants_cubin = form && form->is_cubin;
  if (job->output_format == RP_FORMAT_BC && is_standard(output) && isatty(STDOUT_FILENO))
    return "it is bitcode, which would garble the terminal; redirect the output, or name a file";
  if (job->format != RP_FORMAT_PTX)
    return load_backend(arena, t->arguments->llvm, &job->backend);
  job->backend = &rp_ptx_backend;
  if (job->output_format != RP_FORMAT_PTX)
    return rp_format(arena, "it is PTX, which cannot be written as LLVM IR to %s", output);
  return NULL;
}

static const char *examine_file(regpool_report *report, const rp_options *options, void *context) {
  const task *t = context;
  rp_job job = {.file = is_standard(t->path) ? "<stdin>" : t->path};
  report->report.file = job.file;
  const char *cause = prepare_job(&report->arena, t, &job);
  if (cause)
    return rp_format(&report->arena, "%s: %s", job.file, cause);
  return rp_drive(report, options, &job);
}

static int save(const tool_arguments *arguments, const regpool_report *report, int status) {
  const char *name = is_standard(arguments->output) ? "standard output" : arguments->output;
  if (status == REGPOOL_ERRORS && strcmp(arguments->format, "text") == 0)
    say(arguments, RP_NOTE,
        rp_format(arguments->arena, "an error remains, so nothing was written to %s", name));
  if (status != REGPOOL_OK)
    return status;
  size_t size;
  const char *bytes = regpool_report_output(report, &size);
  const char *cause = write_output(arguments->arena, arguments->output, bytes, size);
  return cause ? fail(arguments, rp_format(arguments->arena, "cannot write to %s: %s", name, cause))
               : REGPOOL_OK;
}

// A bad setting would otherwise be reported once for each file.
static const char *check_settings(const tool_arguments *arguments) {
  rp_arena *arena = arguments->arena;
  const char *cause = rp_parse_options(arena, getenv("REGPOOL_OPTIONS"), &(rp_options){0});
  if (cause)
    return rp_format(arena, "REGPOOL_OPTIONS: %s", cause);
  if (!arguments->ptxas || *arguments->ptxas)
    return rp_find_ptxas(arena, arguments->ptxas, &(rp_ptxas){0});
  const output_form *form = find_output_form(arguments->output);
  return form && form->is_cubin ? "a cubin cannot be made with --no-ptxas" : NULL;
}

static int examine_files(const tool_arguments *arguments) {
  const char *failure = check_settings(arguments);
  if (failure)
    return fail(arguments, failure);
  bool is_json = strcmp(arguments->format, "json") == 0;
  rp_json *json = is_json ? rp_start_json() : NULL;
  int worst = REGPOOL_OK;
  for (int i = 0; i < arguments->operands.count; i++) {
    regpool_report *report;
    task t = {arguments, arguments->operands.at[i]};
    int status = rp_run(arguments->options.at, &report, &t, examine_file);
    if (status == REGPOOL_FAILED)
      fail(arguments, regpool_report_failure(report));
    if (is_json)
      rp_add_to_json(json, report);
    else
      fputs(regpool_report_text(report, wants_colour(arguments)), stderr);
    worst = rp_max(worst, arguments->output ? save(arguments, report, status) : status);
    regpool_report_free(report);
  }
  if (is_json) {
    char *text = rp_finish_json(json);
    if (!text)
      return fail(arguments, "out of memory");
    puts(text);
    free(text);
  }
  return worst;
}

static int run_check(const tool_arguments *arguments) {
  if (!arguments->operands.count)
    return fail_usage(arguments, "check needs a file");
  if (arguments->output)
    return fail_usage(arguments, "check writes no file, so it takes no -o");
  return examine_files(arguments);
}

static int run_fix(const tool_arguments *arguments) {
  if (arguments->operands.count != 1)
    return fail_usage(arguments, "fix takes one file");
  if (!arguments->output)
    return fail_usage(arguments, "fix needs -o OUT");
  if (is_standard(arguments->output) && strcmp(arguments->format, "text") != 0)
    return fail_usage(arguments, "the report and the output cannot both go to standard output");
  return examine_files(arguments);
}

const tool_command check_command = {"check",   "FILE...", "report; change nothing",
                                    run_check, NULL,      0};
const tool_command fix_command = {"fix",   "FILE -o OUT", "repair, then verify with ptxas",
                                  run_fix, NULL,          0};

// RUN: %write %t.ptx k:1/dec24/40,2/inc240/100
// RUN: %cc %s %internals -o %t && %t < %t.ptx
#undef NDEBUG
#include <regpool/tune.h>

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int calls, done, total, stops_at;
} watcher;

static int watch(void *context, const char *stage, int done, int total) {
  watcher *w = context;
  assert(stage && done >= w->done && (!w->calls || w->done < w->total));
  w->done = done;
  w->total = total;
  return ++w->calls == w->stops_at;
}

static char ptx[1 << 16];

static regpool_report *tune(const regpool_tuning *tuning, int status) {
  regpool_report *report;
  assert(regpool_tune_ptx("k.ptx", ptx, strlen(ptx), NULL, NULL, tuning, &report) == status);
  return report;
}

static void expect_failure(const regpool_tuning *tuning, const char *words) {
  regpool_report *report = tune(tuning, REGPOOL_FAILED);
  assert(strstr(regpool_report_failure(report), words) && !regpool_report_output(report, NULL));
  regpool_report_free(report);
}

int main(void) {
  assert(fread(ptx, 1, sizeof ptx - 1, stdin) && feof(stdin));
  regpool_report *report = tune(NULL, REGPOOL_OK);
  assert(!strstr(regpool_report_output(report, NULL), "u32 24;"));
  assert(strstr(regpool_report_table(report, 0), "put these in the source"));
  char *json = regpool_report_json(report);
  assert(strstr(json, "\"original\": \"24/240/240\""));
  free(json);
  regpool_report_free(report);

  for (int jobs = 1; jobs <= 2; jobs++) {
    watcher w = {0};
    regpool_tuning tuning = {.size = sizeof tuning, .jobs = jobs, .progress = watch, .context = &w};
    regpool_report_free(tune(&tuning, REGPOOL_OK));
    assert(w.calls > 3 && w.done == w.total);
    w = (watcher){.stops_at = 3};
    expect_failure(&tuning, "interrupted");
  }
  expect_failure(&(regpool_tuning){0}, "size");
  expect_failure(&(regpool_tuning){.size = sizeof(regpool_tuning), .rounds = 1}, "rounds");
  return 0;
}

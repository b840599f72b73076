#include "crew.h"

#include "outcome/system.h"

#include <sched.h>

enum { STACK_BYTES = 8 << 20 };

typedef struct {
  tool_crew *crew;
  int count;
  atomic_int next;
  void *context;
  void (*work)(void *context, int index);
} batch;

void start_crew(tool_crew *crew, int jobs, const char *label) {
  cpu_set_t processors;
  if (!jobs)
    jobs = sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
  atomic_init(&crew->idle, rp_min(jobs, MOST_JOBS) - 1);
  start_progress(&crew->progress, label, 0);
}

void end_crew(tool_crew *crew) {
  end_progress(&crew->progress);
}

bool is_interrupted(void) {
  rp_signals signals;
  rp_hold_signals(&signals);
  bool is_pending = rp_is_interrupted(&signals);
  rp_release_signals(&signals);
  return is_pending;
}

static bool do_one(batch *b) {
  int index = atomic_fetch_add(&b->next, 1);
  if (index >= b->count || is_interrupted())
    return false;
  b->work(b->context, index);
  advance_progress(&b->crew->progress, 1, 0);
  return true;
}

static void *help(void *context) {
  batch *b = context;
  while (do_one(b))
    continue;
  atomic_fetch_add(&b->crew->idle, 1);
  return NULL;
}

static bool hire(batch *b, pthread_t *thread) {
  pthread_attr_t attributes;
  bool is_hired = atomic_fetch_sub(&b->crew->idle, 1) > 0 && pthread_attr_init(&attributes) == 0;
  if (is_hired) {
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    is_hired = pthread_create(thread, &attributes, help, b) == 0;
    pthread_attr_destroy(&attributes);
  }
  if (!is_hired)
    atomic_fetch_add(&b->crew->idle, 1);
  return is_hired;
}

static void work_together(batch *b) {
  pthread_t helpers[MOST_JOBS];
  int hired = 0;
  do {
    while (hired < MOST_JOBS && hired < b->count - atomic_load(&b->next) - 1 &&
           hire(b, &helpers[hired]))
      hired++;
  } while (do_one(b));
  // While this thread only waits, one of the items may use its place.
  atomic_fetch_add(&b->crew->idle, 1);
  while (hired)
    pthread_join(helpers[--hired], NULL);
  atomic_fetch_sub(&b->crew->idle, 1);
}

void share_work(void *crew, int count, void *context, void (*work)(void *context, int index)) {
  batch b = {crew, count, 0, context, work};
  advance_progress(&b.crew->progress, 0, count);
  if (count <= 1) {
    do_one(&b);
    return;
  }
  // A signal that any one thread let in would end the process before the others had tidied up.
  rp_signals signals;
  sigset_t broken_pipe;
  rp_hold_signals(&signals);
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
  work_together(&b);
  rp_release_signals(&signals);
}

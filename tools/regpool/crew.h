// Spreads work over threads. An item of work may spread its own in turn, within the same limit.
#ifndef REGPOOL_CREW_H
#define REGPOOL_CREW_H

#include "progress.h"

#include <stdatomic.h>

enum { MOST_JOBS = 256 };

typedef struct {
  atomic_int idle; // how many more threads may work
  tool_progress progress;
} tool_crew;

// 0 jobs is one for each processor.
void start_crew(tool_crew *crew, int jobs, const char *label);
// An rp_for_each, whose host is a crew. After Ctrl-C it starts no more items, and the process ends
// when those under way have tidied up.
void share_work(void *crew, int count, void *context, void (*work)(void *context, int index));
bool is_interrupted(void);
void end_crew(tool_crew *crew);

#endif

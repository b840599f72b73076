// Asks regpool about a kernel, through its public libraries.
#ifndef JUDGE_VERDICT_H
#define JUDGE_VERDICT_H

#include "support.h"

typedef struct {
  bool has_error;
  int threads, entry;
  text findings; // as "error:dropped warning:unproven ", in order and each once
  text edits;    // as "note:added-bounds "
  text said;     // the messages in full
  text output;   // of a repair that leaves no error; else empty
} verdict;

// `ptxas` may be null.
void ask_about_ptx(const char *ptx, const char *options, bool repairs, const char *ptxas,
                   verdict *out);
// The output is IR, and is empty if there are no edits.
void ask_about_ir(const char *ir, const char *options, verdict *out);
void optimise(const char *ir, const char *passes, text *optimised);
void compile(const char *ir, text *out); // to PTX
// Such as "error:dropped", or ":unproven" for any severity.
bool says(const verdict *v, const char *finding);

#endif

// What the tool says for itself, on standard error.
#ifndef REGPOOL_TERMINAL_H
#define REGPOOL_TERMINAL_H

#include "arguments.h"

bool wants_colour(const tool_arguments *arguments);
// The line "regpool: SEVERITY: MESSAGE", with control characters escaped.
const char *phrase(const tool_arguments *arguments, rp_severity severity, const char *message);
// Prints that line.
void say(const tool_arguments *arguments, rp_severity severity, const char *message);
// These two print an error, and return its exit status.
int fail(const tool_arguments *arguments, const char *message);
int fail_usage(const tool_arguments *arguments, const char *message);

#endif

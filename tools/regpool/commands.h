// Each command returns the exit status.
#ifndef REGPOOL_COMMANDS_H
#define REGPOOL_COMMANDS_H

#include "arguments.h"

int run_check(const tool_arguments *arguments);
int run_fix(const tool_arguments *arguments);
int run_explain(const tool_arguments *arguments);

#endif

#ifndef REGPOOL_COMMANDS_H
#define REGPOOL_COMMANDS_H

#include "arguments.h"

extern const tool_command check_command, fix_command, explain_command;
extern const tool_command plan_command, tune_command, wrap_command, targets_command;

// In the order of --help.
extern const tool_command *const tool_commands[];
extern const int tool_command_count;

#endif

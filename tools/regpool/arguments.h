// The command line. Each option of the core's table is a flag too.
#ifndef REGPOOL_ARGUMENTS_H
#define REGPOOL_ARGUMENTS_H

#include "core/options.h"

typedef struct {
  rp_arena *arena;
  rp_names operands; // the first is the command
  rp_text options;   // for rp_parse_options
  const char *output, *format, *colour, *llvm;
  const char *ptxas; // as in regpool_check_ptx
  bool wants_help, wants_version;
} tool_arguments;

// Returns null, or what is wrong.
const char *parse_arguments(rp_arena *arena, int count, char **words, tool_arguments *arguments);
void print_flags(void);

#endif

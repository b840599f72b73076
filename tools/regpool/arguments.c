#include "arguments.h"

#include "commands.h"

#include "regpool/regpool.h"

#include <stdio.h>
#include <string.h>

typedef enum { OUTPUT, FORMAT, COLOUR, PTXAS, NO_PTXAS, LLVM, HELP, VERSION } flag_id;

static const tool_flag flags[] = {
    [OUTPUT] = {"output", "OUT", "where to write; .ll, .bc, .ptx or .cubin picks the form", 'o'},
    [FORMAT] = {"format", "text|json|sarif",
                "findings as text go to standard error; else to output", 0},
    [COLOUR] = {"color", "auto|always|never", "auto: on a terminal, unless NO_COLOR is set", 0},
    [PTXAS] = {"ptxas", "PATH", "the ptxas that confirms the result", 0},
    [NO_PTXAS] = {"no-ptxas", NULL, "rely on the analysis alone", 0},
    [LLVM] = {"llvm", "MAJOR", "the LLVM that reads and writes IR; else the newest", 0},
    [HELP] = {"help", NULL, "print this", 'h'},
    [VERSION] = {"version", NULL, "print the version", 0},
};

static bool is_choice(const char *choices, const char *value) {
  for (size_t size;; choices += size + 1) {
    size = strcspn(choices, "|");
    if (strlen(value) == size && strncmp(choices, value, size) == 0)
      return true;
    if (!choices[size])
      return false;
  }
}

static const char *set_flag(tool_arguments *arguments, const tool_flag *flag, bool is_common,
                            const char *value) {
  const char *choices = flag->value;
  if (value && choices && strchr(choices, '|') && !is_choice(choices, value))
    return rp_format(arguments->arena, "--%s takes %s, not '%s'", flag->name, choices, value);
  if (!is_common) {
    RP_PUSH(arguments->arena, arguments->settings, {flag->name, value ? value : ""});
    return NULL;
  }
  switch ((flag_id)(flag - flags)) {
  case OUTPUT: arguments->output = value; break;
  case FORMAT: arguments->format = value; break;
  case COLOUR: arguments->colour = value; break;
  case PTXAS: arguments->ptxas = value; break;
  case NO_PTXAS: arguments->ptxas = REGPOOL_NO_PTXAS; break;
  case LLVM: arguments->llvm = value; break;
  case HELP: arguments->wants_help = true; break;
  case VERSION: arguments->wants_version = true; break;
  }
  return NULL;
}

static const char *set_option(tool_arguments *arguments, const char *name, const char *value) {
  if (value && strchr(value, ';')) // it would start another option
    return rp_format(arguments->arena, "the value of --%s cannot hold ';'", name);
  rp_append(&arguments->options, "%s%s%s;", name, value ? "=" : "", value ? value : "");
  return NULL;
}

static const tool_flag *find_flag(const tool_flag *table, int count, char letter,
                                  const char *name) {
  for (int i = 0; i < count; i++)
    if (table[i].letter == letter || strcmp(table[i].name, name) == 0)
      return &table[i];
  return NULL;
}

// Takes "--name", "--name=value", "--name value", "-x value" or "-xvalue", and advances `*at`.
static const char *parse_flag(tool_arguments *arguments, int count, char **words, int *at) {
  const char *word = words[*at], *name = "", *value = NULL;
  if (word[1] == '-') {
    size_t size = strcspn(word + 2, "=");
    name = rp_copy(arguments->arena, word + 2, size);
    value = word[2 + size] ? word + 3 + size : NULL;
  } else if (word[2]) {
    value = word + 2;
  }
  const tool_command *command = arguments->command;
  const tool_flag *common = find_flag(flags, RP_COUNT_OF(flags), word[1], name), *flag = common;
  if (!flag && command)
    flag = find_flag(command->flags, command->flag_count, word[1], name);
  const rp_option *option = rp_find_option(name);
  if (!flag && !option)
    return rp_format(arguments->arena, "unknown option '%s'", word);
  const char *wanted = option ? option->value : flag->value;
  name = option ? option->name : flag->name;
  if (wanted && !value && *at + 1 < count)
    value = words[++*at];
  if (wanted && (!value || !*value))
    return rp_format(arguments->arena, "--%s needs a value: %s", name, wanted);
  if (!wanted && value)
    return rp_format(arguments->arena, "--%s takes no value", name);
  return option ? set_option(arguments, name, value) : set_flag(arguments, flag, common, value);
}

static const char *add_operand(tool_arguments *arguments, const char *word) {
  if (arguments->command) {
    RP_PUSH(arguments->arena, arguments->operands, word);
    return NULL;
  }
  for (int i = 0; i < tool_command_count; i++)
    if (strcmp(word, tool_commands[i]->name) == 0)
      arguments->command = tool_commands[i];
  return arguments->command ? NULL : rp_format(arguments->arena, "unknown command '%s'", word);
}

const char *parse_arguments(rp_arena *arena, int count, char **words, tool_arguments *arguments) {
  *arguments =
      (tool_arguments){.arena = arena, .options.arena = arena, .format = "text", .colour = "auto"};
  bool takes_flags = true;
  for (int at = 1; at < count; at++) {
    const char *error = NULL;
    if (!takes_flags || words[at][0] != '-' || !words[at][1])
      error = add_operand(arguments, words[at]);
    else if (strcmp(words[at], "--") == 0)
      takes_flags = false;
    else
      error = parse_flag(arguments, count, words, &at);
    if (error)
      return error;
  }
  return rp_parse_options(arena, arguments->options.at, &(rp_options){0});
}

const char *find_setting(const tool_arguments *arguments, const char *name) {
  for (int i = arguments->settings.count - 1; i >= 0; i--)
    if (strcmp(arguments->settings.at[i].name, name) == 0)
      return arguments->settings.at[i].value;
  return NULL;
}

static void print_flag(char letter, const char *name, const char *value, const char *help) {
  enum { HELP_COLUMN = 29 };
  int width = letter ? printf("  -%c, ", letter) : printf("  ");
  width += printf("--%s %s", name, value ? value : "");
  printf("%*s%s\n", rp_max(1, HELP_COLUMN - width), "", help);
}

void print_flags(void) {
  printf("options, which REGPOOL_OPTIONS also takes, as in 'threads=384;werror':\n");
  for (int i = 0; i < rp_option_count; i++)
    print_flag(0, rp_option_table[i].name, rp_option_table[i].value, rp_option_table[i].help);
  printf("\noptions of the tool:\n");
  for (int i = 0; i < RP_COUNT_OF(flags); i++)
    print_flag(flags[i].letter, flags[i].name, flags[i].value, flags[i].help);
  for (int i = 0; i < tool_command_count; i++) {
    const tool_command *command = tool_commands[i];
    if (!command->flag_count)
      continue;
    printf("\noptions of %s:\n", command->name);
    for (const tool_flag *flag = command->flags; flag < command->flags + command->flag_count;
         flag++)
      print_flag(flag->letter, flag->name, flag->value, flag->help);
  }
}

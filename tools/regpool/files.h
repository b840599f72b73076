// The user's files. The path "-" is standard input or output.
#ifndef REGPOOL_FILES_H
#define REGPOOL_FILES_H

#include "api/backend.h"

// Each returns null, or the cause of its failure.
const char *read_input(const char *path, rp_text *content);
const char *tell_format(const rp_text *content, rp_format_kind *format);
// A regular file is replaced whole or not at all.
const char *write_output(rp_arena *arena, const char *path, const char *bytes, size_t size);

#endif

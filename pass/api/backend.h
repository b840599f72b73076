// What the tool needs of LLVM. It lives in a module of its own, build/lib/regpool-ir<major>.so, so
// that only IR input pays for loading LLVM.
#ifndef RP_API_BACKEND_H
#define RP_API_BACKEND_H

#include "core/report.h"

typedef enum { RP_FORMAT_PTX, RP_FORMAT_LL, RP_FORMAT_BC } rp_format_kind;

typedef struct rp_ir rp_ir;

// A function that can fail returns null, or the cause.
typedef struct {
  // Parses and verifies text or bitcode. The module's strings are in the arena.
  const char *(*open)(rp_arena *arena, const char *file, const char *bytes, size_t size, rp_ir **ir,
                      const rp_module **module);
  void (*apply)(rp_ir *ir, const rp_report *report);
  // Leaves the module as it is. `arch`, which may be null, is the target for PTX.
  const char *(*write)(rp_ir *ir, rp_format_kind format, const char *arch, rp_text *out);
  void (*close)(rp_ir *ir);
} rp_backend;

// The one symbol that the module exports.
extern const rp_backend regpool_ir_backend;

#endif

#include "api/ptx_backend.h"

#include "ptx/ptx.h"

typedef struct {
  const rp_module *module;
  rp_report applied;
} ptx_file;

static const char *open_ptx(rp_arena *arena, const char *file, const char *bytes, size_t size,
                            rp_ir **ir, const rp_module **module) {
  const char *error = NULL;
  if (!(*module = rp_read_ptx(arena, file, bytes, size, &error)))
    return error;
  ptx_file *ptx = RP_NEW(arena, ptx_file, 1);
  *ptx = (ptx_file){*module, {.arena = arena, .file = file}};
  *ir = (rp_ir *)ptx;
  return NULL;
}

static void apply_ptx(rp_ir *ir, const rp_report *report) {
  ((ptx_file *)ir)->applied = *report;
}

static const char *write_ptx(rp_ir *ir, rp_format_kind format, const char *arch, rp_text *out) {
  (void)arch;
  const ptx_file *ptx = (const ptx_file *)ir;
  if (format != RP_FORMAT_PTX)
    return "PTX cannot be turned into LLVM IR";
  rp_write_ptx(ptx->module, &ptx->applied, out);
  return NULL;
}

static void close_ptx(rp_ir *ir) {
  (void)ir;
}

const rp_backend rp_ptx_backend = {open_ptx, apply_ptx, write_ptx, close_ptx};

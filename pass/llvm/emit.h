// Turns a module into PTX, as llc would.
#ifndef RP_LLVM_EMIT_H
#define RP_LLVM_EMIT_H

#include "llvm/ir.h"

// `arch` may be null if the module names its target. Returns null, or the cause of a failure.
// This ruins the module, and LLVM may end the process, so it is for a child process to call.
const char *rp_emit_ptx(rp_ir_module *module, const char *arch, rp_text *ptx);

#endif

// Edits that concern the whole module, not one kernel. ir.h has the rest of the writer.
#ifndef RP_LLVM_WRITE_H
#define RP_LLVM_WRITE_H

#include "llvm/ir.h"

// Turns every call of the two intrinsics into inline asm. Returns whether there was one.
bool rp_spell_out_sites(LLVMModuleRef llvm);

#endif

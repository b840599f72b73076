// Cuts a tcgen05.ld or tcgen05.st intrinsic into narrower ones.
#ifndef RP_LLVM_SPLIT_H
#define RP_LLVM_SPLIT_H

#include "llvm/ir.h"

// Replaces `call`, which the reader has offered for a split, by calls of `piece` registers each.
void rp_split_intrinsic(rp_ir_module *module, LLVMValueRef call, int piece);

#endif

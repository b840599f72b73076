// Tells which unknown conditions are bound to agree, in one warp or across warps.
#ifndef RP_CORE_AGREEMENT_H
#define RP_CORE_AGREEMENT_H

#include "core/threads.h"

// Conditions with equal hashes have the same value, but for `negated`. If they vary, they take
// the same values in the same order.
typedef struct {
  uint64_t hash;
  bool negated;
  bool varies;       // from one pass of a loop to the next
  bool is_private;   // it agrees only within its warp
  bool reads_thread; // it is not the same for the whole CTA
  bool reads_shape;  // it would tell threads apart, given the block's shape
} rp_key;

rp_key rp_key_of_branch(rp_arena *arena, const rp_evaluation *e, int block, int warp);
// The key of a result's operands, taken together.
rp_key rp_key_of_operands(rp_arena *arena, const rp_evaluation *e, int value, int warp);
// A branch's condition in one thread, supposing that the value `given` is `number` in every lane.
rp_number rp_suppose(const rp_evaluation *e, int block, int thread, int given, uint64_t number);

#endif

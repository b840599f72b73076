// The meaning of the model's integer operations.
#ifndef RP_CORE_ARITHMETIC_H
#define RP_CORE_ARITHMETIC_H

#include "core/model.h"

typedef struct {
  uint64_t value;
  bool is_known;
} rp_number;

static inline uint64_t rp_truncate(uint64_t value, int bits) {
  return bits >= 64 ? value : value & (((uint64_t)1 << bits) - 1);
}

// Unknown operands can still give a known result, as in `false && x`.
rp_number rp_compute(const rp_operation *operation, const rp_number operands[3]);

#endif

// The reader of a cubin's attributes and code.
#include "fuzz.h"

#include "outcome/cubin.h"

static void fuzz(rp_arena *arena, char *bytes, size_t size) {
  uint64_t before = rp_hash(bytes, size);
  rp_outcomes outcomes = {0};
  if (!rp_read_cubin(arena, bytes, size, &outcomes))
    for (int i = 0; i < outcomes.count; i++)
      require(strlen(outcomes.at[i].kernel) < size && outcomes.at[i].entry >= 0,
              "a kernel has a name and an entry count");
  require(rp_hash(bytes, size) == before, "the bytes stay as they are");
}

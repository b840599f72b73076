#include "huge_page.h"

#include <stdatomic.h>
#include <sys/mman.h>

// Clearing the page costs as much as the faults that an input of the second size causes.
enum { PAGE_BYTES = 2 << 20, SMALLEST_INPUT = 48 << 10 };

void offer_huge_page(rp_arena *arena, size_t input_size) {
  static char room[2 * PAGE_BYTES];
  static atomic_flag is_taken = ATOMIC_FLAG_INIT;
  if (input_size < SMALLEST_INPUT || atomic_flag_test_and_set(&is_taken))
    return;
  arena->loan = room + -(uintptr_t)room % PAGE_BYTES;
  arena->loan_size = PAGE_BYTES;
  (void)madvise(arena->loan, PAGE_BYTES, MADV_HUGEPAGE); // small pages will do
}

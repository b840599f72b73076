// A kernel that makes its requests through CUTLASS's own wrappers, and knows nothing of regpool.
#include <cutlass/arch/reg_reconfig.h>

extern "C" __global__ void __launch_bounds__(384, 1) kernel(int *out) {
  if (threadIdx.x < 128) {
    cutlass::arch::warpgroup_reg_dealloc<40>();
  } else {
    cutlass::arch::warpgroup_reg_alloc<232>();
    out[threadIdx.x] = 1;
  }
}

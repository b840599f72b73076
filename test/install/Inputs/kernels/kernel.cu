// It knows nothing of regpool. Its bound lacks a CTA count, so ptxas drops its requests.
#include <cutlass/arch/reg_reconfig.h>

#ifndef CONSUMER
#define CONSUMER 232
#endif

extern "C" __global__ void __launch_bounds__(384) gemm(int *out) {
  if (threadIdx.x < 128) {
    cutlass::arch::warpgroup_reg_dealloc<40>();
    out[0] = 1;
  } else {
    cutlass::arch::warpgroup_reg_alloc<CONSUMER>();
    out[threadIdx.x] = 2;
  }
}

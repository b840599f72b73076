// Needs none of CUDA's headers, so that nvcc, NVRTC and every clang can compile it.
#include <regpool/setmaxnreg.cuh>

#ifdef __clang__
#define KERNEL(threads, ctas) extern "C" __attribute__((global, launch_bounds(threads, ctas)))
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#else
#define KERNEL(threads, ctas) extern "C" __global__ __launch_bounds__(threads, ctas)
#define THREAD int(threadIdx.x)
#endif

using Plan = regpool::plan<1, regpool::role<1, 24, true>, regpool::role<3>>;

KERNEL(Plan::threads, Plan::ctas) void planned(int *out) {
  if (THREAD / regpool::warpgroup_threads < Plan::first_warpgroup(1)) {
    Plan::request<0>();
  } else {
    Plan::request<1>();
    out[THREAD] = Plan::widest_wgmma(1);
  }
}

KERNEL(384, 1) void by_hand(int *out) {
  if (THREAD < 128) {
    regpool::decrease<40>();
  } else {
    regpool::increase<232>();
    out[THREAD] = REGPOOL_HAS_SETMAXNREG;
  }
}

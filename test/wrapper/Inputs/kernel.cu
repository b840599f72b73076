// Its bound lacks a CTA count, so ptxas drops its requests. With CONSUMER=240 it would hang.
#ifndef CONSUMER
#define CONSUMER 232
#endif

extern "C" __global__ void __launch_bounds__(384) gemm(int *out) {
  if (threadIdx.x < 128) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
#endif
    out[0] = 1;
  } else {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" : : "n"(CONSUMER));
#endif
    out[threadIdx.x] = 2;
  }
}

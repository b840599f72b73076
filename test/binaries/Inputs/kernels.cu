#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || defined(__CUDA_ARCH_FEAT_SM120_ALL) ||                   \
    (defined(__CUDA_ARCH_FAMILY_SPECIFIC__) && __CUDA_ARCH__ < 1100)
#define REQUEST(direction, count)                                                                  \
  asm volatile("setmaxnreg." #direction ".sync.aligned.u32 %0;" ::"n"(count))
#else
#define REQUEST(direction, count)
#endif

#ifndef CONSUMER
#define CONSUMER 232
#endif

static __device__ __forceinline__ void work(int *out) {
  if (threadIdx.x < 128) {
    REQUEST(dec, 40);
    out[0] = 1;
  } else {
    REQUEST(inc, CONSUMER);
    out[threadIdx.x] = 2;
  }
}

extern "C" __global__ void __launch_bounds__(384, 1) bounded(int *out) {
  work(out);
}

extern "C" __global__ void unbounded(int *out) {
  work(out);
}

extern "C" __global__ void plain(int *out) {
  *out = 1;
}

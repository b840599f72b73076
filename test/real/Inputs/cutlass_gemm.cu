#include "cutlass_gemm.cuh"

// Taking the kernel's address instantiates it.
const void *gemm_kernel() {
  return reinterpret_cast<const void *>(cutlass::device_kernel<gemm::Kernel>);
}

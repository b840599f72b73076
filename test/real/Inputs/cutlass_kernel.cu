// One kernel of the catalogue, whose type is KERNEL_TYPE.
#include "cutlass_kernels.cuh"

namespace catalogue {

// Taking the kernel's address instantiates it.
const void *chosen_kernel() {
  return reinterpret_cast<const void *>(cutlass::device_kernel<KERNEL_TYPE::Kernel>);
}

} // namespace catalogue

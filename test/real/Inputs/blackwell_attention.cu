// The forward pass of CUTLASS's sm100 attention example, whose warps have four different budgets.
#include <cutlass/cutlass.h>

#include <cute/tensor.hpp>
#include <cutlass/device_kernel.h>
#include <cutlass/kernel_hardware_info.h>

#include <collective/fmha_fusion.hpp>
#include <collective/sm100_fmha_fwd_epilogue_tma_warpspecialized.hpp>
#include <collective/sm100_fmha_fwd_mainloop_tma_warpspecialized.hpp>
#include <kernel/fmha_options.hpp>
#include <kernel/fmha_tile_scheduler.hpp>
#include <kernel/sm100_fmha_fwd_kernel_tma_warpspecialized.hpp>

namespace attention {

namespace fmha = cutlass::fmha;
using cute::tuple;

template <class Group> using Heads = tuple<tuple<Group, int>, int>;
using OwnHeads = tuple<int, cute::_1, Heads<int>>;
using SharedHeads = tuple<int, cute::_1, Heads<cute::_0>>;

using Mainloop = fmha::collective::Sm100FmhaFwdMainloopTmaWarpspecialized<
    cutlass::half_t, float, float, cute::Shape<cute::_256, cute::_128, cute::_128>, OwnHeads,
    SharedHeads, SharedHeads, fmha::collective::NoMask>;
using Epilogue = fmha::collective::Sm100FmhaFwdEpilogueTmaWarpspecialized<
    cutlass::half_t, float, Mainloop::TileShapePV, OwnHeads, tuple<cute::_1, Heads<int>>>;
using Kernel = fmha::kernel::Sm100FmhaFwdKernelTmaWarpspecialized<
    tuple<int, int, int, Heads<int>>, Mainloop, Epilogue, fmha::kernel::PersistentTileScheduler>;

// Taking the kernel's address instantiates it.
const void *kernel() {
  return reinterpret_cast<const void *>(cutlass::device_kernel<Kernel>);
}

} // namespace attention

// Families of sm90 kernels, instantiated from CUTLASS's packaged headers and its attention example.
#pragma once

#include <cutlass/cutlass.h>

#include <cute/tensor.hpp>
#include <cutlass/device_kernel.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include <88_hopper_fmha/collective/fmha_fusion.hpp>
#include <88_hopper_fmha/kernel/fmha_kernel_builder.hpp>

namespace catalogue {

using F16 = cutlass::half_t;
using BF16 = cutlass::bfloat16_t;
using TF32 = cutlass::tfloat32_t;
using E4M3 = cutlass::float_e4m3_t;
using Cooperative = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
using Pingpong = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
using Unmasked = cutlass::fmha::collective::DefaultFusion;
using Causal = cutlass::fmha::collective::CausalFusion;

template <int... sizes> using Shape = cute::Shape<cute::Int<sizes>...>;

// D = A * B + C, with no C where its type is void. A and B are K-major.
template <class Input, class C, class D, int m, int n, int k, class Schedule> struct Gemm {
  using Row = cutlass::layout::RowMajor;
  using Arch = cutlass::arch::Sm90;
  using TensorOp = cutlass::arch::OpClassTensorOp;
  using Cluster = Shape<2, 1, 1>;
  static constexpr int input_vector = 16 / sizeof(Input), output_vector = 16 / sizeof(D);

  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      Arch, TensorOp, Shape<m, n, k>, Cluster, cutlass::epilogue::collective::EpilogueTileAuto,
      float, float, C, Row, output_vector, D, Row, output_vector,
      std::conditional_t<std::is_same_v<Schedule, Pingpong>, cutlass::epilogue::TmaWarpSpecialized,
                         cutlass::epilogue::TmaWarpSpecializedCooperative>>::CollectiveOp;
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      Arch, TensorOp, Input, Row, input_vector, Input, cutlass::layout::ColumnMajor, input_vector,
      float, Shape<m, n, k>, Cluster,
      cutlass::gemm::collective::StageCountAutoCarveout<static_cast<int>(
          sizeof(typename Epilogue::SharedStorage))>,
      Schedule>::CollectiveOp;
  using Kernel =
      cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;
};

// The forward pass in f16, on tiles of `queries` by `keys`.
template <int queries, int keys, int head, class Schedule, class Mask, int math_warpgroups>
struct Attention {
  using Stride = cute::tuple<int, cute::_1, cute::tuple<int, int>>;
  using Kernel = typename cutlass::fmha::kernel::FmhaBuilder<
      F16, float, float, Shape<queries, keys, head>, Stride, Stride, Stride, Mask, Schedule,
      cutlass::fmha::kernel::Option<cutlass::fmha::kernel::Tag::kNumMmaWarpGroups,
                                    cute::Int<math_warpgroups>>>::Kernel;
};

} // namespace catalogue

// CUTLASS kernels, each with its authors' own budgets: KERNEL(name, type from cutlass_kernels.cuh).
// kernels.py compiles one at a time, and tools/bench/time_tuned.cu launches any of them.
// clang-format off
KERNEL("256x208", Gemm<F16, void, F16, 256, 208, 64, Cooperative>)
KERNEL("e4m3-128x208", Gemm<E4M3, void, BF16, 128, 208, 128, Cooperative>)
KERNEL("attention-128x128x128", Attention<128, 128, 128, Cooperative, Unmasked, 2>)
KERNEL("f16-128x256", Gemm<F16, F16, F16, 128, 256, 64, Cooperative>)
KERNEL("bf16-64x256-pingpong", Gemm<BF16, void, BF16, 64, 256, 64, Pingpong>)
KERNEL("f16-128x192-pingpong", Gemm<F16, F16, F16, 128, 192, 64, Pingpong>)
KERNEL("e4m3-256x96", Gemm<E4M3, BF16, BF16, 256, 96, 128, Cooperative>)
KERNEL("tf32-128x128", Gemm<TF32, void, float, 128, 128, 32, Cooperative>)
KERNEL("attention-128x128x128-causal", Attention<128, 128, 128, Pingpong, Causal, 2>)
KERNEL("attention-192x128x64", Attention<192, 128, 64, Cooperative, Unmasked, 3>)
KERNEL("attention-128x64x256", Attention<128, 64, 256, Cooperative, Unmasked, 2>)
KERNEL("e4m3-64x208-pingpong", Gemm<E4M3, void, BF16, 64, 208, 128, Pingpong>)
KERNEL("e4m3-128x224", Gemm<E4M3, void, BF16, 128, 224, 128, Cooperative>)
KERNEL("e4m3-128x208-f32", Gemm<E4M3, float, float, 128, 208, 128, Cooperative>)
KERNEL("bf16-256x192-f32", Gemm<BF16, float, float, 256, 192, 64, Cooperative>)

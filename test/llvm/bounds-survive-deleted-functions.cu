// clang-format off
// Up to LLVM 20 the backend caches annotations by a function's address, and keeps the entries of
// functions that were inlined and deleted. A kernel moved to such an address would lose them all.
// DEFINE: %{clang} = clang -x cuda --cuda-device-only --cuda-gpu-arch=sm_90a -nocudainc -nocudalib \
// DEFINE:   --cuda-path=%t.none --cuda-feature=+ptx80 -fpass-plugin=%plugin -S %s
// RUN: %{clang} -O2 -o %t.ptx
// RUN: grep -c '^.visible .entry' %t.ptx | grep -x 32
// RUN: grep -c '^.minnctapersm 1' %t.ptx | grep -x 32
// clang-format on

template <int Depth> static __attribute__((device)) int helper(int value) {
  if constexpr (Depth % 16 == 0)
    return value;
  else
    return helper<Depth - 1>(value);
}

template <int N> __attribute__((global, launch_bounds(384))) void kernel() {
  if (helper<N * 16 + 15>(__nvvm_read_ptx_sreg_tid_x()) < 128)
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  else
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
}

#define ONE(n) template __attribute__((global)) void kernel<n>();
#define FOUR(n) ONE(n) ONE(n + 1) ONE(n + 2) ONE(n + 3)
#define SIXTEEN(n) FOUR(n) FOUR(n + 4) FOUR(n + 8) FOUR(n + 12)
SIXTEEN(0)
SIXTEEN(16)

// clang-format off
// DEFINE: %{clang} = clang -x cuda --cuda-device-only --cuda-gpu-arch=sm_90a -nocudainc -nocudalib \
// DEFINE:   --cuda-path=%t.none --cuda-feature=+ptx80 -fpass-plugin=%plugin -S %s
// RUN: not %{clang} -O2 -gline-tables-only -o %t.ptx 2>&1 | FileCheck %s --check-prefixes=CHECK,CLANG

// opt has no source to show, but gives the same place.
// RUN: env REGPOOL_OPTIONS='skip=*' %{clang} -O2 -gline-tables-only -emit-llvm -o %t.ll
// RUN: not %opt -passes=regpool -disable-output %t.ll 2>&1 | FileCheck %s

// With no debug info, clang points at the kernel.
// RUN: not %{clang} -O2 -o %t.ptx 2>&1 | FileCheck %s --check-prefix=BARE
// clang-format on

static __attribute__((device)) void acquire() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
}

// BARE: findings-have-source-lines.cu:[[@LINE+1]]:{{[0-9]+}}: error: 'gemm' {{.*}} [pool-deadlock]
extern "C" __attribute__((global, launch_bounds(384, 1))) void gemm() {
  if (__nvvm_read_ptx_sreg_tid_x() < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  } else {
    // The line is the kernel's own, not the helper's.
    // CHECK: findings-have-source-lines.cu:[[@LINE+1]]:5: error: 'gemm' {{.*}} [pool-deadlock]
    acquire();
    // CHECK-NEXT: warps 0-3 168 -> 40
    // CLANG: | acquire();
    // CLANG: 1 error generated
  }
}

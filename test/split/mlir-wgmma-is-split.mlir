// The inline asm that MLIR's NVVM dialect makes of a wgmma. Its layouts and scales are operands.
//
// RUN: sed "s/= ACCUMULATOR/= !llvm.struct<($(yes f32 | head -128 | paste -sd,))>/" %s \
// RUN:   | mlir-opt --convert-nvvm-to-llvm | mlir-translate --mlir-to-llvmir > %t.ll
// RUN: %opt -passes='regpool<arch=sm_90a>' %t.ll | llc -mtriple=nvptx64 -mcpu=sm_90a -o %t.ptx
// RUN: FileCheck %s --implicit-check-not=mma_async < %t.ptx
// RUN: %assembles %t.ptx | FileCheck %s --check-prefix=CLEAN
//
// CHECK: mul.lo.u32 split_mode, split_mode, (1) != 0;
// CHECK: wgmma.mma_async{{.*}}.m64n128k16.f32.f16.f16 {{.*}}}, [[A:%rd[0-9]+]], %rd{{[0-9]+}}, p, 1, -1, 0, 1;
// CHECK-NEXT: wgmma.mma_async{{.*}}.m64n128k16.f32.f16.f16 {{.*}}}, [[A]], split_b1, p, 1, -1, 0, 1;
// CLEAN-COUNT-3: : 0 B spilled
//
// That comparison is 1, and so the machine code is that of the split which test/gpu runs.
// RUN: sed '/!= 0;/d' %t.ptx > %t.literal.ptx
// RUN: ptxas -arch=sm_90a %t.ptx -o %t.cubin && ptxas -arch=sm_90a %t.literal.ptx -o %t.literal.cubin
// RUN: diff <(nvdisasm -c %t.cubin) <(nvdisasm -c %t.literal.cubin)

!accumulator = ACCUMULATOR
llvm.func @k(%a: i64, %b: i64, %out: !llvm.ptr<1>)
    attributes {nvvm.kernel, nvvm.reqntid = array<i32: 512>, nvvm.minctasm = 1 : i32} {
  %thread = nvvm.read.ptx.sreg.tid.x : i32
  %limit = llvm.mlir.constant(128 : i32) : i32
  %multiplies = llvm.icmp "ult" %thread, %limit : i32
  llvm.cond_br %multiplies, ^multiply, ^idle
^idle:
  nvvm.setmaxregister decrease 24
  llvm.return
^multiply:
  nvvm.setmaxregister increase 232
  %at = llvm.getelementptr %out[%thread] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, !accumulator
  %before = llvm.load %at : !llvm.ptr<1> -> !accumulator
  nvvm.wgmma.fence.aligned
  %after = nvvm.wgmma.mma_async %a, %b, %before, #nvvm.shape<m = 64, n = 256, k = 16>,
      D [<f32>, #nvvm.wgmma_scale_out<one>],
      A [<f16>, #nvvm.wgmma_scale_in<one>, <row>],
      B [<f16>, #nvvm.wgmma_scale_in<neg>, <row>] : !accumulator -> !accumulator
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  llvm.store %after, %at : !accumulator, !llvm.ptr<1>
  llvm.return
}

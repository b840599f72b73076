; RUN: %opt -passes='regpool,print<regpool>' %s -o %t.bc 2>&1 | FileCheck %s
; RUN: llc -mcpu=sm_90a -mattr=+ptx80 %t.bc -o %t.ptx && FileCheck %s --check-prefix=PTX < %t.ptx
; RUN: ptxas -v -arch=sm_90a %t.ptx -o %t.cubin 2>&1 | FileCheck %s --check-prefix=KEPT
; CHECK: note: 'kernel' {{.*}} [added-bounds]
; CHECK: sites: 2
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; PTX-NOT: .minnctapersm
; PTX: .entry kernel()
; PTX-NEXT: .maxntid 384
; PTX-NEXT: .minnctapersm 1
; KEPT-NOT: C750
; KEPT: Used 168 registers

target triple = "nvptx64-nvidia-cuda"

define internal i32 @warpgroup() noinline {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %group = lshr i32 %tid, 7
  ret i32 %group
}

define internal void @take_role(i32 %group) noinline {
  %is_producer = icmp eq i32 %group, 0
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

define ptx_kernel void @kernel() {
  %group = call i32 @warpgroup()
  call void @take_role(i32 %group)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

!nvvm.annotations = !{!0}
!0 = !{ptr @kernel, !"maxntidx", i32 384}

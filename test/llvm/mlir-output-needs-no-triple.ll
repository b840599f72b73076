; As mlir-translate writes a gpu.module: no triple, no layout and no CPU.
; RUN: %opt -passes=regpool %s -o %t.bc 2>&1 | FileCheck %s --check-prefix=NOTE
; RUN: llc -mcpu=sm_90a -mattr=+ptx80 -mtriple=nvptx64-nvidia-cuda %t.bc -o %t.ptx && FileCheck %s < %t.ptx
; RUN: ptxas -v -arch=sm_90a %t.ptx -o %t.cubin 2>&1 | FileCheck %s --check-prefix=KEPT
; NOTE: note: 'kernel' {{.*}} [added-bounds]
; CHECK: .entry kernel()
; CHECK-NEXT: .maxntid 384, 1, 1
; CHECK-NEXT: .minnctapersm 1
; KEPT-NOT: C750
; KEPT: Used 168 registers

; RUN: not %opt -passes='regpool<arch=sm_90>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=PLAIN
; PLAIN: error: 'kernel' {{.*}} [unsupported-target]

; A host module is left alone, whatever it holds.
; RUN: %opt -mtriple=x86_64-linux-gnu -passes='print<regpool>,regpool' -disable-output %s 2>&1 | not grep .

source_filename = "LLVMDialectModule"

define void @kernel() {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

!nvvm.annotations = !{!0, !1, !2, !3}
!0 = !{ptr @kernel, !"kernel", i32 1}
!1 = !{ptr @kernel, !"maxntidx", i32 384}
!2 = !{ptr @kernel, !"maxntidy", i32 1}
!3 = !{ptr @kernel, !"maxntidz", i32 1}

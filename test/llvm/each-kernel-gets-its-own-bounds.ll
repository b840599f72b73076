; RUN: %opt -passes='regpool<skip=skip*>' %s -o %t.bc
; RUN: llc -mcpu=sm_90a -mattr=+ptx80 %t.bc -o %t.ptx
; RUN: FileCheck %s --check-prefix=ONE < %t.ptx
; RUN: FileCheck %s --check-prefix=TWO < %t.ptx
; RUN: FileCheck %s --check-prefix=SHAPED < %t.ptx
; RUN: FileCheck %s --check-prefix=SKIPPED < %t.ptx
; RUN: ptxas -v -arch=sm_90a -e one_cta %t.ptx -o %t.cubin 2>&1 | FileCheck %s --check-prefix=KEPT -DENTRY=168
; RUN: ptxas -v -arch=sm_90a -e two_ctas %t.ptx -o %t.cubin 2>&1 | FileCheck %s --check-prefix=KEPT -DENTRY=80
; RUN: ptxas -v -arch=sm_90a -e shaped %t.ptx -o %t.cubin 2>&1 | FileCheck %s --check-prefix=KEPT -DENTRY=168
; KEPT-NOT: C750
; KEPT: Used [[ENTRY]] registers

target triple = "nvptx64-nvidia-cuda"

; ONE: .entry one_cta()
; ONE-NEXT: .maxntid 384
; ONE-NEXT: .minnctapersm 1
define ptx_kernel void @one_cta() {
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

; TWO: .entry two_ctas()
; TWO-NEXT: .reqntid 384
; TWO-NEXT: .minnctapersm 2
define ptx_kernel void @two_ctas() "regpool"="ctas=2" {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 24)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 104)
  ret void
}

; SHAPED: .entry shaped()
; SHAPED-NEXT: ntid {{128, 3|384}}
; SHAPED-NEXT: .minnctapersm 1
define ptx_kernel void @shaped() "regpool"="threads=128x3" {
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %is_producer = icmp eq i32 %y, 0
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; SKIPPED: .entry skipped()
; SKIPPED-NEXT: .maxntid 384
; SKIPPED-NEXT: {
define ptx_kernel void @skipped() {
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

declare i32 @llvm.nvvm.read.ptx.sreg.tid.y()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

!nvvm.annotations = !{!0, !1, !2}
!0 = !{ptr @one_cta, !"maxntidx", i32 384}
!1 = !{ptr @two_ctas, !"reqntidx", i32 384}
!2 = !{ptr @skipped, !"maxntidx", i32 384}

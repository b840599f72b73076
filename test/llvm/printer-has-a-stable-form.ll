; It changes nothing, and does not fail on a faulty kernel.
; RUN: %opt -passes='print<regpool>' -S %s -o %t.ll 2>&1 | FileCheck %s --match-full-lines --strict-whitespace
; RUN: opt -S %s | diff - %t.ll
;      CHECK:kernel 'healthy'
; CHECK-NEXT:  target: sm_90a
; CHECK-NEXT:  sites: 2
; CHECK-NEXT:  threads: 384
; CHECK-NEXT:  entry: 168
; CHECK-NEXT:  role: warps 0-3 -> 40
; CHECK-NEXT:  role: warps 4-11 -> 232
; CHECK-NEXT:  ceiling: 168 to 232
; CHECK-NEXT:  pool: 504 of 504
; CHECK-NEXT:  proven: yes
; CHECK-NEXT:kernel 'overdrawn'
;      CHECK:  pool: 520 of 504
; CHECK-NEXT:  proven: no

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @healthy() "target-cpu"="sm_90a" {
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

define ptx_kernel void @overdrawn() {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 240)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

!nvvm.annotations = !{!0, !1}
!0 = !{ptr @healthy, !"maxntidx", i32 384, !"minctasm", i32 1}
!1 = !{ptr @overdrawn, !"maxntidx", i32 384, !"minctasm", i32 1}

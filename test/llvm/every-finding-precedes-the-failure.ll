; opt exits at the first error that it is given.
; RUN: rm -f %t.ll
; RUN: not %opt -passes=regpool -S %s -o %t.ll 2>&1 | FileCheck %s
; RUN: not test -s %t.ll
; CHECK: error: 'overdrawn' {{.*}}520{{.*}}504{{.*}} [pool-deadlock]
; CHECK-NEXT: warps 0-3 168 -> 40
; CHECK-NEXT: warps 4-11 168 -> 240
; CHECK: error: 'backwards' {{.*}} [wrong-direction]
; CHECK: note: 'repairable' {{.*}} [added-bounds]
; CHECK: error: regpool: the errors above remain

target triple = "nvptx64-nvidia-cuda"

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

define ptx_kernel void @backwards() {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 176)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

define ptx_kernel void @repairable() {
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

!nvvm.annotations = !{!0, !1, !2}
!0 = !{ptr @overdrawn, !"maxntidx", i32 384, !"minctasm", i32 1}
!1 = !{ptr @backwards, !"maxntidx", i32 384, !"minctasm", i32 1}
!2 = !{ptr @repairable, !"maxntidx", i32 384}

; RUN: not %opt -passes=regpool -disable-output %s 2>&1 | FileCheck %s --implicit-check-not="'harmless'"

target triple = "nvptx64-nvidia-cuda"

; CHECK: error: 'external' {{.*}}C7506{{.*}} [dropped]
define ptx_kernel void @external(ptr %pointer) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  call void @elsewhere()
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK: error: 'indirect' {{.*}}C7506{{.*}} [dropped]
define ptx_kernel void @indirect(ptr %pointer) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  call void %pointer()
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK: error: 'printing' {{.*}} [call-needs-registers]
define ptx_kernel void @printing(ptr %pointer) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 24)
  call i32 @vprintf(ptr %pointer, ptr null)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 240)
  ret void
}

define ptx_kernel void @harmless(ptr %pointer) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  call float @__nv_expf(float 1.0)
  call ptr @malloc(i64 8)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

declare void @elsewhere()
declare i32 @vprintf(ptr, ptr)
declare float @__nv_expf(float)
declare ptr @malloc(i64)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

!nvvm.annotations = !{!0, !1, !2, !3}
!0 = !{ptr @external, !"maxntidx", i32 384, !"minctasm", i32 1}
!1 = !{ptr @indirect, !"maxntidx", i32 384, !"minctasm", i32 1}
!2 = !{ptr @printing, !"maxntidx", i32 384, !"minctasm", i32 1}
!3 = !{ptr @harmless, !"maxntidx", i32 384, !"minctasm", i32 1}

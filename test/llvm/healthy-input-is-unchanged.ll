; RUN: opt -S %s -o %t.ll
; RUN: %opt -passes=regpool -S %s 2>&1 | diff %t.ll -
; RUN: opt %s -o %t.bc
; RUN: %opt -passes=regpool %s | cmp %t.bc -

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @with_minctasm() {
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

define ptx_kernel void @with_maxnreg() {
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

define ptx_kernel void @no_sites() {
  call void asm sideeffect "// setmaxnreg.inc.sync.aligned.u32 232;", ""()
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

!nvvm.annotations = !{!0, !1}
!0 = !{ptr @with_minctasm, !"maxntidx", i32 384, !"minctasm", i32 1}
!1 = !{ptr @with_maxnreg, !"reqntidx", i32 384, !"maxnreg", i32 168}

; The producer releases only after WAIT, which the consumers reach only once they are served.
; RUN: sed 's/^  ; WAIT/call void @llvm.nvvm.barrier0()/' %s > %t.ll
; DEFINE: %{hangs} = not %opt -passes=regpool -disable-output %t.ll 2>&1 | FileCheck %s
; RUN: %{hangs}
; RUN: sed 's/^  ; WAIT/call void @llvm.nvvm.bar.sync(i32 1)/' %s > %t.ll && %{hangs}
; RUN: sed 's/^  ; WAIT/call void @llvm.nvvm.barrier.sync(i32 1)/' %s > %t.ll && %{hangs}
; RUN: sed 's/^  ; WAIT/call void @llvm.nvvm.barrier.sync.cnt(i32 1, i32 384)/' %s > %t.ll && %{hangs}
; RUN: sed 's/^  ; WAIT/call i32 @llvm.nvvm.barrier0.or(i32 1)/' %s > %t.ll && %{hangs}
; CHECK: error: 'kernel' {{.*}} [pool-deadlock]

; A barrier among the lanes of one warp holds nobody up.
; RUN: sed 's/^  ; WAIT/call void @llvm.nvvm.bar.warp.sync(i32 -1)/' %s | %opt -passes='regpool<werror>' -disable-output

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @kernel() {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  ; WAIT
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ; WAIT
  ret void
}

declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.barrier0.or(i32)
declare void @llvm.nvvm.bar.sync(i32)
declare void @llvm.nvvm.barrier.sync(i32)
declare void @llvm.nvvm.barrier.sync.cnt(i32, i32)
declare void @llvm.nvvm.bar.warp.sync(i32)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

!nvvm.annotations = !{!0}
!0 = !{ptr @kernel, !"maxntidx", i32 384, !"minctasm", i32 1}

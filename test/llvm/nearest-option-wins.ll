; RUN: env REGPOOL_OPTIONS=threads=256 %opt -passes='print<regpool>' -disable-output %s 2>&1 \
; RUN:   | FileCheck %s -DTHREADS=256
; RUN: env REGPOOL_OPTIONS=threads=256 %opt -regpool-options=threads=384 -passes='print<regpool>' \
; RUN:   -disable-output %s 2>&1 | FileCheck %s -DTHREADS=384
; RUN: %opt -regpool-options=threads=384 -passes='print<regpool;threads=512>' -disable-output %s 2>&1 \
; RUN:   | FileCheck %s -DTHREADS=512
; CHECK-LABEL: kernel 'plain'
; CHECK: threads: [[THREADS]]
; CHECK-LABEL: kernel 'attributed'
; CHECK: threads: 640

; RUN: %opt -passes='regpool<quiet;threads=384;kernel=plain>' -S %s 2>&1 | FileCheck %s --check-prefix=QUIET
; QUIET-NOT: note:
; QUIET: minctasm"

; A bad option fails the pass, but never the printer.
; RUN: not %opt -passes='regpool<thread=384>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=BAD -DLEVEL=error
; RUN: %opt -passes='print<regpool;thread=384>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=BAD -DLEVEL=warning
; BAD: [[LEVEL]]: regpool: {{.*}}thread

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @plain() {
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

define ptx_kernel void @attributed() "regpool"="threads=640" {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 24)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 112)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

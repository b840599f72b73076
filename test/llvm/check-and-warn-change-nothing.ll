; RUN: not %opt -passes='regpool<check>' -disable-output %s 2>&1 | FileCheck %s -DLEVEL=error

; RUN: opt -S %s -o %t.ll
; RUN: %opt -passes='regpool<warn>' -S %s -o %t.warn.ll 2>&1 | FileCheck %s -DLEVEL=warning
; RUN: diff %t.ll %t.warn.ll
; CHECK: check-and-warn-change-nothing.ll: [[LEVEL]]: 'unbounded' {{.*}}C7508{{.*}} [dropped]

; RUN: %opt -passes='regpool<check;allow=dropped>' -S %s -o %t.check.ll
; RUN: diff %t.ll %t.check.ll

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @unbounded() {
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

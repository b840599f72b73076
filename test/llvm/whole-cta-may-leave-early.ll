; If only some warps left before their release, the others would wait for ever.
; RUN: %opt -passes='print<regpool;threads=384>' -disable-output %s 2>&1 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: kernel 'on_parameter'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @on_parameter(i32 %value) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %leaves = icmp eq i32 %value, 0
  br i1 %leaves, label %leave, label %stay
leave:
  ret void
stay:
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK-LABEL: kernel 'on_struct_field'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @on_struct_field(ptr byval([4 x i32]) %parameters) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %field = getelementptr i8, ptr %parameters, i32 4
  %value = load i32, ptr %field
  %leaves = icmp eq i32 %value, 0
  br i1 %leaves, label %leave, label %stay
leave:
  ret void
stay:
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK-LABEL: kernel 'on_block_index'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @on_block_index(ptr %sizes) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctaid.x()
  %slot = getelementptr i32, ptr %sizes, i32 %block
  %value = load i32, ptr %slot
  %leaves = icmp eq i32 %value, 0
  br i1 %leaves, label %leave, label %stay
leave:
  ret void
stay:
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK-LABEL: kernel 'on_volatile_load'
; CHECK: proven: no
define ptx_kernel void @on_volatile_load(ptr %flag) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %value = load volatile i32, ptr %flag
  %leaves = icmp eq i32 %value, 0
  br i1 %leaves, label %leave, label %stay
leave:
  ret void
stay:
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; A thread that writes to a byval parameter has a copy of its own.
; CHECK-LABEL: kernel 'on_own_copy_of_struct'
; CHECK: proven: no
define ptx_kernel void @on_own_copy_of_struct(ptr byval([512 x i32]) %parameters) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr i32, ptr %parameters, i32 %tid
  store i32 0, ptr %slot
  %value = load i32, ptr %parameters
  %leaves = icmp eq i32 %value, 0
  br i1 %leaves, label %leave, label %stay
leave:
  ret void
stay:
  %is_producer = icmp ult i32 %tid, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.cluster.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

; RUN: %opt -passes='print<regpool;threads=384>' -disable-output %s 2>&1 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

@table = private addrspace(1) constant [3 x i8] c"\07\09\09"

; CHECK-LABEL: kernel 'shuffle_and_vote'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @shuffle_and_vote() {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %group = lshr i32 %tid, 7
  %first = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %group, i32 0, i32 31)
  %is_zero = icmp eq i32 %first, 0
  %is_producer = call i1 @llvm.nvvm.vote.all.sync(i32 -1, i1 %is_zero)
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK-LABEL: kernel 'signs'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @signs() {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %below = sub i32 %tid, 128
  %narrow = trunc i32 %below to i16
  %wide = sext i16 %narrow to i64
  %clamped = call i64 @llvm.smin.i64(i64 %wide, i64 0)
  %is_producer = icmp sle i64 %clamped, -1
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK-LABEL: kernel 'rotation'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @rotation() {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %base = and i32 %tid, -128
  %group = call i32 @llvm.fshl.i32(i32 %base, i32 %base, i32 25)
  %is_producer = icmp ult i32 %group, 1
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK-LABEL: kernel 'aggregates'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @aggregates() {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %pair = insertvalue { i8, [2 x i32] } poison, i32 %tid, 1, 1
  %back = extractvalue { i8, [2 x i32] } %pair, 1, 1
  %bytes = bitcast i32 %back to <4 x i8>
  %swapped = shufflevector <4 x i8> %bytes, <4 x i8> zeroinitializer, <2 x i32> <i32 1, i32 0>
  %half = bitcast <2 x i8> %swapped to i16
  %high_bits = and i16 %half, 32769
  %is_producer = icmp eq i16 %high_bits, 0
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; The optimiser makes these out of switches.
; CHECK-LABEL: kernel 'lookup_table'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @lookup_table() {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %group = lshr i32 %tid, 7
  %slot = getelementptr [3 x i8], ptr addrspace(1) @table, i32 0, i32 %group
  %role = load i8, ptr addrspace(1) %slot
  %is_producer = icmp eq i8 %role, 7
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK-LABEL: kernel 'switch_into_phi'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @switch_into_phi() {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %group = udiv i32 %tid, 128
  switch i32 %group, label %other [ i32 1, label %join
                                    i32 2, label %join ]
other:
  br label %join
join:
  %is_producer = phi i1 [ false, %entry ], [ false, %entry ], [ true, %other ]
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; Phis take their inputs at once. Read one after the other, `%is_producer` would seem never to change.
; CHECK-LABEL: kernel 'swapping_phis'
; CHECK: proven: no
define ptx_kernel void @swapping_phis(i32 %count) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %tid, 128
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %other = phi i1 [ false, %entry ], [ %is_producer, %loop ]
  %is_producer = phi i1 [ %low, %entry ], [ %other, %loop ]
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %done
done:
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32)
declare i1 @llvm.nvvm.vote.all.sync(i32, i1)
declare i64 @llvm.smin.i64(i64, i64)
declare i32 @llvm.fshl.i32(i32, i32, i32)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

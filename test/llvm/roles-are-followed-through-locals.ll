; RUN: %opt -passes='print<regpool;threads=384>' -disable-output %s 2>&1 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

%Place = type { i32, i16, i16 }

; CHECK-LABEL: kernel 'copied_struct'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @copied_struct() {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = alloca %Place, addrspace(5)
  %second = alloca %Place
  %generic = addrspacecast ptr addrspace(5) %first to ptr
  call void @llvm.memset.p0.i64(ptr %generic, i8 0, i64 8, i1 false)
  %field = getelementptr %Place, ptr %generic, i32 0, i32 1
  %short = trunc i32 %tid to i16
  store i16 %short, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %generic, i64 8, i1 false)
  %both_fields = getelementptr i8, ptr %second, i32 4
  %word = load i32, ptr %both_fields
  %is_producer = icmp ult i32 %word, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

; CHECK-LABEL: kernel 'struct_by_value'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @struct_by_value() {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %place = alloca %Place
  store i32 %tid, ptr %place
  %is_producer = call i1 @is_low(ptr byval(%Place) %place)
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

define i1 @is_low(ptr byval(%Place) %place) {
  %tid = load i32, ptr %place
  %low = icmp ult i32 %tid, 128
  ret i1 %low
}

; CHECK-LABEL: kernel 'struct_result'
; CHECK: role: warps 0-3 -> 40
; CHECK-NEXT: role: warps 4-11 -> 232
; CHECK: proven: yes
define ptx_kernel void @struct_result() {
  %pair = call { i32, i1 } @classify()
  %is_producer = extractvalue { i32, i1 } %pair, 1
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

define { i32, i1 } @classify() {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %low = icmp ult i32 %tid, 128
  %pair = insertvalue { i32, i1 } zeroinitializer, i1 %low, 1
  ret { i32, i1 } %pair
}

; The callee may write anything there.
; CHECK-LABEL: kernel 'escaped'
; CHECK: proven: no
define ptx_kernel void @escaped() {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = alloca i32
  store i32 %tid, ptr %slot
  call void @overwrite(ptr %slot)
  %value = load i32, ptr %slot
  %is_producer = icmp ult i32 %value, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

define void @overwrite(ptr %slot) {
  store i32 500, ptr %slot
  ret void
}

; CHECK-LABEL: kernel 'stored_at_unknown_index'
; CHECK: proven: no
define ptx_kernel void @stored_at_unknown_index(i32 %index) {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slots = alloca [2 x i32]
  store i32 %tid, ptr %slots
  %any = getelementptr i32, ptr %slots, i32 %index
  store i32 500, ptr %any
  %value = load i32, ptr %slots
  %is_producer = icmp ult i32 %value, 128
  br i1 %is_producer, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

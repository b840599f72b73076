; RUN: not %opt -passes='regpool<check;threads=384>' -disable-output %s 2>&1 | FileCheck %s

target triple = "nvptx64-nvidia-cuda"

; CHECK: 'small_role' {{.*}} mma that needs 32 {{.*}} [wide-instruction]
define ptx_kernel void @small_role(ptr %out) "target-cpu"="sm_90a" {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_low = icmp ult i32 %tid, 128
  br i1 %is_low, label %low, label %high
low:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 24)
  call {i32, i32, i32, i32} @llvm.nvvm.mma.m16n8k16.row.col.s8(i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0)
  ret void
high:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 240)
  ret void
}

; CHECK-NOT: 'small_mma' {{.*}} [wide-instruction]
define ptx_kernel void @small_mma(ptr %out) "target-cpu"="sm_90a" {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_low = icmp ult i32 %tid, 128
  br i1 %is_low, label %low, label %high
low:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 24)
  call {i32, i32} @llvm.nvvm.mma.m8n8k16.row.col.s8(i32 0, i32 0, i32 0, i32 0)
  ret void
high:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 240)
  ret void
}

; CHECK: 'gradient' {{.*}}tex.grad{{.*}} [dropped]
define ptx_kernel void @gradient(ptr %out) "target-cpu"="sm_90a" {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_low = icmp ult i32 %tid, 128
  br i1 %is_low, label %low, label %high
low:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 24)
  call {float, float, float, float} @llvm.nvvm.tex.unified.3d.grad.v4f32.f32(i64 0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0, float 0.0)
  ret void
high:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 240)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)
declare {i32, i32, i32, i32} @llvm.nvvm.mma.m16n8k16.row.col.s8(i32, i32, i32, i32, i32, i32, i32)
declare {i32, i32} @llvm.nvvm.mma.m8n8k16.row.col.s8(i32, i32, i32, i32)
declare {float, float, float, float} @llvm.nvvm.tex.unified.3d.grad.v4f32.f32(i64, float, float, float, float, float, float, float, float, float)

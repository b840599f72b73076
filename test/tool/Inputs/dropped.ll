; A comment, which only a copy of the bytes keeps.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @gemm(ptr addrspace(1) %out) "target-cpu"="sm_90a" "target-features"="+ptx80" {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %produces = icmp ult i32 %tid, 128
  br i1 %produces, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  store volatile i32 1, ptr addrspace(1) %out
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  store volatile i16 2, ptr addrspace(1) %out
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

; The first warpgroup picks the others' role by a byte in shared memory, as Triton does.
; RUN: %opt -passes='print<regpool>,regpool<werror>' -disable-output %s 2>&1 | FileCheck %s
; CHECK: role: warps 0-7 -> 232
; CHECK-NEXT: role: warps 8-11 -> 40
; CHECK: proven: yes

; A store through a pointer that may lead there leaves the roles open.
; RUN: sed 's/; CLOBBER/store i8 0, ptr %%anywhere/' %s \
; RUN:   | %opt -passes='print<regpool>' -disable-output 2>&1 | FileCheck %s --check-prefix=OPEN
; OPEN: proven: no

target triple = "nvptx64-nvidia-cuda"

; All external arrays start at one address.
@smem = external addrspace(3) global [0 x i8]
@same_smem = external addrspace(3) global [0 x i8]

define ptx_kernel void @kernel(ptr addrspace(1) %pointers) {
  %anywhere = load ptr, ptr addrspace(1) %pointers
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %warp = lshr i32 %tid, 5
  %leads = icmp ult i32 %warp, 4
  br i1 %leads, label %leader, label %worker
leader:
  store <4 x i8> zeroinitializer, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @smem, i32 68)
  store i32 u0x01010101, ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @smem to ptr), i32 72)
  ; CLOBBER
  call void @llvm.nvvm.barrier.sync(i32 1)
  br label %large
worker:
  call void @llvm.nvvm.barrier.sync(i32 1)
  %slot = getelementptr i8, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @same_smem, i32 64), i32 %warp
  %role = load i8, ptr addrspace(3) %slot
  switch i8 %role, label %never [ i8 0, label %large
                                  i8 1, label %small ]
large:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
small:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
never:
  unreachable
}

declare void @llvm.nvvm.barrier.sync(i32)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)

!nvvm.annotations = !{!0}
!0 = !{ptr @kernel, !"maxntidx", i32 384, !"minctasm", i32 1}

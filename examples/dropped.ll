; A warp-specialised kernel whose register requests ptxas drops.
;
; Of its 384 threads, the first warpgroup gives registers up, and the other two take 232 each to
; hold a tile of 192 floats. But the kernel has no `minctasm`, so ptxas ignores both requests, keeps
; every thread at 168 registers or fewer, and spills the tile. `regpool fix` adds the bound.

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @scale_tiles(ptr addrspace(1) %tiles, ptr addrspace(1) %scales, i32 %steps) #0 {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_producer = icmp ult i32 %thread, 128
  br i1 %is_producer, label %producer, label %consumer

producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void

consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  %index = sub i32 %thread, 128
  %address = getelementptr [192 x float], ptr addrspace(1) %tiles, i32 %index
  %first = load <192 x float>, ptr addrspace(1) %address, align 16
  br label %loop

loop:
  %step = phi i32 [ 0, %consumer ], [ %next_step, %loop ]
  %tile = phi <192 x float> [ %first, %consumer ], [ %next_tile, %loop ]
  %scale_address = getelementptr float, ptr addrspace(1) %scales, i32 %step
  %scale = load float, ptr addrspace(1) %scale_address
  %one = insertelement <192 x float> poison, float %scale, i32 0
  %all = shufflevector <192 x float> %one, <192 x float> poison, <192 x i32> zeroinitializer
  %next_tile = call <192 x float> @llvm.fma.v192f32(<192 x float> %tile, <192 x float> %all, <192 x float> %all)
  %next_step = add i32 %step, 1
  %goes_on = icmp slt i32 %next_step, %steps
  br i1 %goes_on, label %loop, label %done

done:
  store <192 x float> %next_tile, ptr addrspace(1) %address, align 16
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)
declare <192 x float> @llvm.fma.v192f32(<192 x float>, <192 x float>, <192 x float>)

attributes #0 = { "target-cpu"="sm_90a" "target-features"="+ptx80" }

; Every LLVM from 18 reads the thread bound in this form.
!nvvm.annotations = !{!0}
!0 = !{ptr @scale_tiles, !"maxntidx", i32 384}

; RUN: %opt -passes='regpool<check>' -disable-output %s 2>&1 | FileCheck %s
; CHECK: kernel.py:{{[0-9:]+}} warning: 'kernel' {{.*}} [dropped]

; Line tables alone, as Triton has them.
; RUN: sed 's/FullDebug/LineTablesOnly/' %s > %t.ll
; RUN: %opt -passes='regpool<werror>' -disable-output %t.ll
; RUN: regpool fix --werror %t.ll -o %t.ptx && FileCheck %s --check-prefix=PTX < %t.ptx
; PTX: .target sm_90a{{$}}
; PTX: .loc 1 4 2

target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @kernel() "target-cpu"="sm_90a" !dbg !3 {
  call void asm sideeffect "setmaxnreg.dec.sync.aligned.u32 40;", ""(), !dbg !5
  ret void, !dbg !5
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!nvvm.annotations = !{!6}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, isOptimized: true, emissionKind: FullDebug)
!2 = !DIFile(filename: "kernel.py", directory: "/src")
!3 = distinct !DISubprogram(name: "kernel", file: !2, line: 3, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 4, column: 2, scope: !3)
!6 = !{ptr @kernel, !"reqntidx", i32 384, !"minctasm", i32 1}

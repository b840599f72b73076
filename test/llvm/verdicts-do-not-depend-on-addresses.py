# RUN: %python %s > %t.ll
# RUN: not regpool check --no-ptxas --format=json %t.ll | %python %s - | FileCheck %s
# CHECK: 1: pool-deadlock{{$}}
# CHECK-NEXT: 2: pool-deadlock{{$}}
# CHECK-COUNT-5: {{^[0-9]: (pool-deadlock|unproven)$}}
# CHECK-NEXT: 8: unproven{{$}}
"""Copies of one kernel get one verdict, though LLVM holds each at other addresses.

The fault is reached only if so many parameters are all 0. That takes the search for an input from
easy to hopeless, and on the way there it hangs on luck.
"""

import json
import sys

SIZES = range(1, 9)
COPIES = 30
KERNEL = """define ptx_kernel void @k{size}_{copy}({parameters}) #0 {{
  %any0 = add i32 0, 0
{ors}
  %is_possible = icmp ne i32 %any{size}, 64
  br i1 %is_possible, label %test, label %done
test:
  %is_zero = icmp eq i32 %any{size}, 0
  br i1 %is_zero, label %fault, label %done
fault:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 240)
  ret void
done:
  ret void
}}"""


def write_module():
    print('target triple = "nvptx64-nvidia-cuda"')
    for size in SIZES:
        parameters = ", ".join(f"i32 %p{i}" for i in range(size))
        ors = "\n".join(f"  %any{i + 1} = or i32 %any{i}, %p{i}" for i in range(size))
        for copy in range(COPIES):
            print(KERNEL.format(size=size, copy=copy, parameters=parameters, ors=ors))
    print("declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)")
    print('attributes #0 = { "target-cpu"="sm_90a" }')
    nodes = [f"k{size}_{copy}" for size in SIZES for copy in range(COPIES)]
    print("!nvvm.annotations = !{" + ", ".join(f"!{i}" for i in range(len(nodes))) + "}")
    for i, name in enumerate(nodes):
        print(f'!{i} = !{{ptr @{name}, !"reqntidx", i32 384, !"minctasm", i32 1}}')


def list_verdicts(report):
    for size in SIZES:
        kernels = [k for k in report["kernels"] if k["name"].startswith(f"k{size}_")]
        assert len(kernels) == COPIES
        print(f"{size}:", *sorted({f["code"] for k in kernels for f in k["findings"]}))


if sys.argv[1:]:
    list_verdicts(json.load(sys.stdin))
else:
    write_module()

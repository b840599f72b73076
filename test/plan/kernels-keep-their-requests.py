# RUN: %python %s %S/Inputs %t | FileCheck %s
# CHECK: sm_90a: 42 kernels
# CHECK: sm_120a: 24 kernels
"""Each role of the emitted CUDA gets work that nearly fills its budget, and must not spill."""

import re
import subprocess
import sys
from pathlib import Path

import plans

inputs, stem = sys.argv[1:]
for target, requests in (("sm_90a", plans.requests()), ("sm_120a", plans.requests(mixed=()))):
    cases = {f"plan{i}": case for i, case in enumerate(plans.fitting(requests, target))}
    kernels = (plans.cuda_kernel(name, *case, target) for name, case in cases.items())
    Path(f"{stem}.cu").write_text('#include "work.cuh"\n' + "".join(kernels))
    subprocess.check_call(
        ["nvcc", "-ptx", f"-arch={target}", f"-I{inputs}", f"{stem}.cu", "-o", f"{stem}.ptx"]
    )
    ptxas = ["ptxas", "-v", f"-arch={target}", f"{stem}.ptx", "-o", f"{stem}.cubin"]
    log = subprocess.check_output(ptxas, stderr=subprocess.STDOUT, text=True)
    assert re.findall(r"(\d+) bytes spill stores", log) == ["0"] * len(cases), log
    built = plans.read_cubin(f"{stem}.cubin")
    for name, case in cases.items():
        assert built[name] == plans.as_built(case[2]), (case, built[name])
    subprocess.check_call(["regpool", "check", "--no-ptxas", "--werror", f"{stem}.ptx"])
    print(f"{target}: {len(cases)} kernels")

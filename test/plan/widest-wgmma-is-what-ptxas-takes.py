# RUN: %python %s %t | FileCheck %s
# CHECK: widths: 8 24 {{.*}} 200 {{.*}}256
"""The widest wgmma of a plan assembles with its requests kept, and the next wider one does not."""

import subprocess
import sys
from pathlib import Path

import plans

KERNEL = """.version 8.0
.target sm_90a
.address_size 64
.visible .entry kernel(.param .u64 out) .reqntid {threads} .minnctapersm {ctas} {{
  .reg .pred %p; .reg .b32 %t; .reg .b64 %out; .reg .f32 %f<{count}>;
  mov.u32 %t, %tid.x;
  setp.lt.u32 %p, %t, 128;
  @%p bra producer;
  setmaxnreg.{math[direction]}.sync.aligned.u32 {math[registers]};
  ld.param.u64 %out, [out];
  wgmma.fence.sync.aligned;
  wgmma.mma_async.sync.aligned.m64n{columns}k16.f32.f16.f16 {{{values}}}, %out, %out, 0, 1, 1, 0, 0;
  wgmma.commit_group.sync.aligned;
  wgmma.wait_group.sync.aligned 0;
  {stores}
  ret;
producer:
  setmaxnreg.{producer[direction]}.sync.aligned.u32 {producer[registers]};
  ret;
}}
"""


def assembles(plan, columns):
    values = [f"%f{i}" for i in range(columns // 2)]
    stores = (f"st.global.f32 [%out+{8 * i}], {value};" for i, value in enumerate(values))
    ptx, cubin = Path(f"{sys.argv[1]}.ptx"), f"{sys.argv[1]}.cubin"
    producer, math = plan["roles"]
    parts = {"count": len(values), "values": ",".join(values), "stores": "\n".join(stores)}
    ptx.write_text(KERNEL.format(**plan, **parts, columns=columns, producer=producer, math=math))
    done = subprocess.run(["ptxas", "-arch=sm_90a", ptx, "-o", cubin], capture_output=True)
    log = done.stdout + done.stderr
    assert not done.returncode or b"C760" in log, log
    return not done.returncode and b"C750" not in log


requests = [(f"producer:1:24 math:{count}", ctas) for count in range(1, 8) for ctas in (1, 2)]
requests += [(f"producer:1:24 math:2:{count}", 1) for count in (96, 152, 160)]
widths = set()
for roles, ctas, plan in plans.fitting(requests):
    widest = plan["roles"][1]["widest_wgmma"]
    assert widest == plan["widest_wgmma"] and assembles(plan, widest), (roles, ctas)
    assert widest == 256 or not assembles(plan, widest + 8), (roles, ctas)
    widths.add(widest)
print("widths:", *sorted(widths))

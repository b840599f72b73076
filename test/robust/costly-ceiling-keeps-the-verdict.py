# RUN: rm -rf %t && mkdir -p %t && cd %t && %python %s
"""Work inside one step of a proof counts towards the limit, which cuts the ceiling's scan short."""

import json
import subprocess
from pathlib import Path


def choice(label, test):
    return f"{test}; @%p bra {label}; bar.sync 0; {label}:\n"


def bit_tests(name, count):
    return "".join(
        choice(f"{name}{i}", f"and.b32 %bit, %n, {1 << i}; setp.eq.u32 %p, %bit, 0")
        for i in range(count)
    )


def mail(label):
    """The load reads the store that lies furthest from the barrier."""
    stores = "".join(f"st.shared.u64 [box+{8 * i}], 1;\n" for i in range(95))
    return stores + choice(label, "bar.sync 0; ld.shared.u64 %d, [box]; setp.eq.u64 %p, %d, 1")


def examine(bits):
    body = bit_tests("A", bits) + "".join(mail(f"M{i}") for i in range(5)) + bit_tests("B", bits)
    Path("k.ptx").write_text(f""".version 8.0
.target sm_90a
.address_size 64
.visible .entry k(.param .u32 n) .maxntid 1024 .minnctapersm 1 {{
.reg .pred %p; .reg .b32 %n, %bit; .reg .b64 %d; .shared .align 8 .b8 box[4096];
ld.param.u32 %n, [n];
{body}
setmaxnreg.dec.sync.aligned.u32 24;
ret;
}}""")
    command = ["regpool", "check", "--no-ptxas", "--format=json", "k.ptx"]
    (kernel,) = json.loads(subprocess.check_output(command))["kernels"]
    assert kernel["proven"] and not kernel["findings"], kernel
    return kernel["ceiling"]


assert examine(bits=1) == [24, 256]
lowest, highest = examine(bits=8)
assert lowest == 24 and 24 <= highest < 256, (lowest, highest)

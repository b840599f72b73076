"""Write kernels whose roles keep a chosen number of registers live.

usage: loads.py FILE [sm_NNa] NAME:ROLE,ROLE... ...

A role is WARPGROUPS/REQUEST/LIVE, as in 2/inc232/200. After LIVE, "loop" puts the work in a loop,
"switch" behind an indexed branch, and "array" adds a local array. A role that is "idle" has no
request and no work.
"""

import re
import sys
from pathlib import Path

HEAD = """
.visible .entry {name}(.param .u64 data, .param .u32 n)
.reqntid {threads}
.minnctapersm 1
{{
.reg .f32 %f<256>; .reg .b32 %t, %wg, %n, %x; .reg .b64 %own, %cell, %base; .reg .pred %p;
.local .align 4 .b8 array[512];
ld.param.u64 %own, [data]; ld.param.u32 %n, [n];
mov.u32 %t, %tid.x; shr.u32 %wg, %t, 7; mad.wide.u32 %own, %t, 4, %own;
"""
ARRAY = """mov.u64 %base, array; mad.wide.u32 %cell, %n, 4, %base; st.local.u32 [%cell], %t;
mad.wide.u32 %cell, %t, 4, %base; ld.local.u32 %x, [%cell]; st.volatile.global.u32 [%own], %x;
"""


def role_body(label, request, live, form):
    work = "".join(f"ld.volatile.global.f32 %f{i}, [%own+{i * 4096}];\n" for i in range(live))
    work += "".join(f"st.volatile.global.f32 [%own+{i * 4096}], %f{i};\n" for i in range(live))
    if form == "loop":
        work = f'{label}_loop: .pragma "nounroll";\n{work}'
        work += f"sub.u32 %n, %n, 1; setp.ne.u32 %p, %n, 0; @%p bra {label}_loop;\n"
    elif form == "switch":
        cases = [f"{label}_{case}" for case in range(4)]
        table = f"{label}_table: .branchtargets {', '.join(cases)}; brx.idx %n, {label}_table;\n"
        for offset, case in enumerate(cases[:-1]):
            table += f"{case}: red.global.add.u32 [%own+{offset * 4}], %t; ret;\n"
        work = f"{table}{cases[-1]}:\n{work}"
    elif form == "array":
        work += ARRAY
    return f"setmaxnreg.{request[:3]}.sync.aligned.u32 {request[3:]};\n{work}"


def kernel(description):
    name, roles = description.split(":")
    dispatch, bodies, end = "", "", 0
    for index, role in enumerate(roles.split(",")):
        warpgroups, rest = role.split("/", 1)
        end += int(warpgroups)
        label = f"role{index}"
        dispatch += f"setp.lt.u32 %p, %wg, {end}; @%p bra {label};\n"
        bodies += f"{label}:\n"
        if rest != "idle":
            request, live, form = re.fullmatch(r"(\w+)/(\d+)(\w*)", rest).groups()
            bodies += role_body(label, request, int(live), form)
        bodies += "ret;\n"
    return HEAD.format(name=name, threads=end * 128) + f"{dispatch}ret;\n{bodies}}}\n"


def write(path, *kernels):
    target = "sm_90a"
    if kernels[0].startswith("sm_"):
        target, *kernels = kernels
    version = "8.0" if target == "sm_90a" else "8.7"
    head = f".version {version}\n.target {target}\n.address_size 64\n"
    Path(path).write_text(head + "".join(map(kernel, kernels)))


if __name__ == "__main__":
    write(*sys.argv[1:])

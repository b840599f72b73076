# RUN: %python %s > %t.ptx && regpool fix --no-ptxas %t.ptx -o %t.fenced.ptx
# RUN: %assembles %t.fenced.ptx | FileCheck %s --check-prefix=FENCED
# FENCED-COUNT-3: {{^[0-9.]+}}: 0 B spilled{{$}}
#
# If ptxas stops spilling without them, the fences can go.
# RUN: sed '/@split_none bra/d' %t.fenced.ptx > %t.open.ptx
# RUN: %assembles %t.open.ptx | FileCheck %s --check-prefix=OPEN
# OPEN-COUNT-3: {{^[0-9.]+:( [1-9][0-9]+ B spilled)+$}}
"""Prints kernels at 232/232/40 that lack bounds, with their roles in each order and traps of each
shape. The two consumers have code of their own, so one of them always has a role after it."""

import itertools

LIVE = 180
READY = "ld.volatile.global.u32 x, [flag]; setp.eq.u32 p, x, 0;"
PATIENT = "mov.u32 x, %clock; setp.lt.u32 p, x, 999;"
SHAPES = itertools.cycle(
    [
        f"{READY} @p bra ON; trap; ON:",
        f"{READY} @p trap;",
        f"AGAIN: {READY} @p bra ON; {PATIENT} @p bra AGAIN; trap; ON:",
        f"{READY} @p bra ON; AGAIN: {PATIENT} @p bra TRY; trap; TRY: {READY} @!p bra AGAIN; ON:",
    ]
)


def may_trap():
    return "{ " + next(SHAPES) + " }"


def consumer(number):
    return [
        "setmaxnreg.inc.sync.aligned.u32 232;",
        *(f"ld.global.f32 f{i}, [at + {i * 2048}];" for i in range(LIVE)),
        f"LOOP{number}: {may_trap()}",
        *(f"fma.rn.f32 f{i}, f{(i + 91 + number) % LIVE}, f{i}, f{i};" for i in range(LIVE)),
        f"{may_trap()} {PATIENT} @p bra LOOP{number};",
        *(f"st.global.f32 [at + {i * 2048}], f{i};" for i in range(LIVE)),
    ]


def producer(_):
    return ["setmaxnreg.dec.sync.aligned.u32 40;", f"POLL: {may_trap()} {READY} @p bra POLL;"]


print(".version 8.8\n.target sm_90a\n.address_size 64")
for place in range(3):
    print(f""".entry k{place}(.param .u64 data) .reqntid 384 {{
.reg .f32 f<{LIVE}>; .reg .b64 at, flag; .reg .b32 x, role; .reg .pred p;
mov.u32 x, %tid.x; shr.u32 role, x, 7; shfl.sync.idx.b32 role, role, 0, 31, -1;
ld.param.u64 flag, [data]; mad.wide.u32 at, x, 4, flag;""")
    for role in range(3):
        print(f"setp.ne.u32 p, role, {role}; @p bra NEXT{role};")
        print(*(producer if role == place else consumer)(role), f"ret; NEXT{role}:", sep="\n")
    print("ret; }")

"""Prints a PTX kernel whose one busy role runs the given statements.

Usage: around.py TARGET THREADS STATEMENT...

The entry count is what THREADS allow. `d0..d63` stands for that run of the registers d0 to d127,
which are loaded before the statements and stored after them. There are also the words r0 to r7,
the descriptors a and b, and the predicate p.
"""

import re
import sys

target, threads, *statements = sys.argv[1:]
groups = int(threads) // 128
entry = 512 // groups // 8 * 8
role = min(232, groups * entry - (groups - 1) * 24)
if target == "sm_90a":
    waits = ["wgmma.commit_group.sync.aligned;", "wgmma.wait_group.sync.aligned 0;"]
    statements = ["wgmma.fence.sync.aligned;", *statements, *waits]
else:
    statements += ["tcgen05.wait::ld.sync.aligned;", "tcgen05.wait::st.sync.aligned;"]

lines = [f"ld.global.b32 d{i}, [at + {512 * i}];" for i in range(128)]
for statement in statements:
    lines.append(
        re.sub(
            r"d(\d+)\.\.d(\d+)",
            lambda run: ", ".join(f"d{i}" for i in range(int(run[1]), int(run[2]) + 1)),
            statement,
        )
    )
lines += [f"st.global.b32 [at + {512 * i}], d{i};" for i in range(128)]
words = [f"ld.param.b32 r{i}, [words + {4 * i}];" for i in range(8)]
body = "\n  ".join(words + lines)

print(f""".version 8.8
.target {target}
.address_size 64
.entry k(.param .u64 data, .param .u64 da, .param .u64 db, .param .b32 words[8])
.reqntid {threads}
.minnctapersm 1
{{
  .reg .b32 d<128>, r<8>, thread;
  .reg .b64 a, b, at;
  .reg .pred p;
  mov.u32 thread, %tid.x;
  setp.lt.u32 p, thread, 128;
  @p bra BUSY;
  setmaxnreg.dec.sync.aligned.u32 24;
  ret;
BUSY:
  setmaxnreg.inc.sync.aligned.u32 {role};
  ld.param.u64 at, [data];
  ld.param.u64 a, [da];
  ld.param.u64 b, [db];
  mad.wide.u32 at, thread, 4, at;
  setp.ne.u64 p, a, 0;
  {body}
  ret;
}}""")

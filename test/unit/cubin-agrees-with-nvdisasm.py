# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %cc %S/Inputs/outcomes.c %internals -o outcomes && %python %s
"""Every count in both directions, in kernels and in the functions that they call."""

import re
import subprocess
from pathlib import Path

TARGETS = {"sm_90a": "8.0", "sm_100a": "8.6", "sm_100f": "8.8", "sm_110a": "9.0", "sm_120a": "8.7"}
WORK = "st.volatile.shared.u32 [cell], 1;"


def site(direction, count):
    return f"setmaxnreg.{direction}.sync.aligned.u32 {count}; {WORK}\n"


up = "".join(site("inc", count) for count in range(32, 257, 8))
down = "".join(site("dec", count) for count in range(248, 23, -8))
BODY = f"""
.shared .u32 cell;
.visible .func inner() {{ {site("inc", 232)} ret; }}
.func outer() {{ call inner; {WORK} ret; }}
.entry ladder() .maxnreg 24 {{ {up} {down} ret; }}
.entry caller() .reqntid 384 .minnctapersm 1 {{ {site("dec", 40)} call outer; ret; }}
.entry plain() {{ ret; }}
"""


def run(*command):
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


for target, version in TARGETS.items():
    Path("k.ptx").write_text(f".version {version}\n.target {target}\n.address_size 64\n{BODY}")
    log = run("ptxas", "-v", "-arch", target, "k.ptx", "-o", "k.cubin")
    entries = dict(re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", log, re.DOTALL))
    _, *parts = re.split(r"^\.text\.(\w+):", run("nvdisasm", "-c", "k.cubin"), flags=re.MULTILINE)
    expected = {
        name: [
            ("dec" if mode == "DEALLOC" else "inc") + str(int(count, 16))
            for mode, count in re.findall(r"USETMAXREG\.(\w+).*?(0x\w+)", code)
        ]
        for name, code in zip(parts[::2], parts[1::2], strict=True)
    }
    assert len(expected["ladder"]) == 58 and sorted(expected["caller"]) == ["dec40", "inc232"]

    lines = run("./outcomes", "k.ptx", target, *entries).splitlines()
    assert len(lines) == 3
    for name, entry, kept, _, _, *requests in map(str.split, lines):
        assert entry == f"entry={entries[name]}", (target, name, entry)
        assert kept == f"kept={int(name != 'plain')}", (target, name, kept)
        assert requests == expected[name], (target, name, requests)

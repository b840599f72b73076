# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%root/tools/bench %python %s
"""Every count in both directions, in kernels and their callees, for every target and ptxas."""

import json
import os
import re
import subprocess
from pathlib import Path

from disassembly import read_with_nvdisasm, read_with_regpool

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


versions = dict(re.findall(r"^(sm_\w+) +yes +(\S+)", run("regpool", "targets"), re.MULTILINE))
compared = set()
for ptxas in os.environ["REGPOOL_PTXAS_VERSIONS"].split(";"):
    for target in sorted(versions.keys() & re.findall(r"sm_\w+", run(ptxas, "--help"))):
        header = f".version {versions[target]}\n.target {target}\n.address_size 64\n"
        Path("k.ptx").write_text(header + BODY)
        log = run(ptxas, "-v", "-arch", target, "k.ptx", "-o", "k.cubin")
        entries = re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", log, re.DOTALL)
        expected = read_with_nvdisasm(Path("k.cubin"))
        assert {name: str(kernel[1]) for name, kernel in expected.items()} == dict(entries)
        assert len(expected["ladder"][2]) == 58 and not expected["plain"][2]
        assert sorted(expected["caller"][2]) == ["dec 40", "inc 232"]
        assert read_with_regpool(Path("k.cubin")) == expected, (ptxas, target, expected)

        report = run("regpool", "check", "--format=json", "--kernel=plain", "k.cubin")
        assert [kernel["target"] for kernel in json.loads(report)["kernels"]] == [target], ptxas
        compared.add(target)
assert compared == versions.keys(), versions.keys() - compared

# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %nvcc -c -o k.o -gencode arch=compute_90a,code=[sm_90a,compute_90a] \
# RUN:   -gencode arch=compute_80,code=compute_80 -gencode arch=compute_100f,code=compute_100f
# RUN: llvm-ar rc k.a k.o && cuobjdump -xptx all k.o && cuobjdump -ptx k.a > "the dump"
# RUN: %python %s
"""The output of `cuobjdump -ptx` gives the answers of its modules, at the dump's own lines."""

import json
import re
import subprocess
from pathlib import Path

dump = Path("the dump").read_bytes()
clean = sorted(Path().glob("*.ptx"))
assert len(clean) == 3 and b"\nmember " in dump and b"Fatbin elf code" in dump


def regpool(status, *arguments, **more):
    done = subprocess.run(["regpool", *arguments], capture_output=True, **more)
    assert done.returncode == status, done.stderr
    return done.stdout if status < 2 else done.stderr


def answers(*files):
    """Each finding has the text of its line in place of its number."""
    kernels = json.loads(regpool(1, "check", "--format=json", *files))["kernels"]
    for kernel in kernels:
        del kernel["file"]
        for finding in kernel["findings"]:
            lines = Path(finding.pop("file")).read_text().splitlines()
            finding["line"] = lines[finding["line"] - 1].strip()
    return sorted(kernels, key=lambda kernel: (kernel["target"], kernel["name"]))


Path("crlf").write_bytes(dump.replace(b"\n", b"\r\n"))
assert answers("the dump") == answers("crlf") == answers(*clean)

fixed = regpool(0, "fix", "-", "-o", "-", input=dump)
modules = [regpool(0, "fix", path, "-o", "-") for path in clean]
assert sum(module != path.read_bytes() for module, path in zip(modules, clean, strict=True)) == 2
assert all(module.strip() in fixed for module in modules)
assert re.findall(rb"Fatbin.*", fixed) == re.findall(rb"Fatbin.*", dump)
assert regpool(0, "fix", "-", "-o", "-", input=fixed) == fixed

assert b"holds 3 modules" in regpool(2, "fix", "the dump", "-o", "out.cubin")
cut = dump[: dump.rindex(b"ret;")]
line = int(re.search(rb"<stdin>:(\d+): .*never closed", regpool(2, "check", "-", input=cut))[1])
assert cut[: cut.rindex(b".entry")].count(b"\n") < line <= cut.count(b"\n") + 1
assert b"holds no PTX" in regpool(2, "check", "-", input=dump[: dump.index(b"Fatbin ptx")])

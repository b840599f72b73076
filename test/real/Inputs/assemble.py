"""Say what ptxas makes of a PTX file, using NVIDIA's programs alone and none of regpool's code.

usage: assemble.py FILE

Prints a line a kernel, as in "entry 168, 2 kept, 0 B spilled", and then ptxas's numbered messages.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple


class Kernel(NamedTuple):
    entry: int
    kept: int
    spilled: int


class Outcome(NamedTuple):
    log: str
    kernels: dict[str, Kernel]  # empty if ptxas failed


def count_requests(cubin):
    listing = subprocess.run(
        ["nvdisasm", "--print-code", cubin], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    parts = re.split(r"\.section\s+\.text\.([^,]+),", listing)[1:]
    return {
        name: code.count("USETMAXREG") for name, code in zip(parts[::2], parts[1::2], strict=True)
    }


def assemble(path, disassemble=True):
    target = re.search(r"^\.target\s+(\w+)", Path(path).read_text(), re.MULTILINE)[1]
    with tempfile.TemporaryDirectory() as scratch:
        cubin = Path(scratch, "out.cubin")
        command = ["ptxas", "-v", f"-arch={target}", path, "-o", cubin]
        result = subprocess.run(command, stderr=subprocess.PIPE, text=True)
        if result.returncode:
            return Outcome(result.stderr, {})
        kept = count_requests(cubin) if disassemble else {}
    kernels = {}
    for part in result.stderr.split("Compiling entry function '")[1:]:
        name = part[: part.index("'")]
        entry = int(re.search(r"Used (\d+) registers", part)[1])
        spilled = sum(map(int, re.findall(r"(\d+) bytes spill stores", part)))
        kernels[name] = Kernel(entry, kept.get(name, 0), spilled)
    return Outcome(result.stderr, kernels)


def main():
    (path,) = sys.argv[1:]
    outcome = assemble(path)
    lines = [
        f"entry {k.entry}, {k.kept} kept, {k.spilled} B spilled" for k in outcome.kernels.values()
    ]
    codes = sorted(set(re.findall(r"\((C\d{4})\)", outcome.log)))
    print("\n".join(lines or ["fails"]), " ".join(codes) or "no message", sep=", ")
    if not lines:
        print(outcome.log, file=sys.stderr)


if __name__ == "__main__":
    main()

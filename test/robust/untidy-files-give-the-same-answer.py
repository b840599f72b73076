# RUN: rm -rf %t && mkdir -p %t && cd %t && %python %s %root
"""Each way of spoiling a file leaves its report, and the code that its repair gives, unchanged."""

import json
import re
import subprocess
import sys
from pathlib import Path

root = Path(sys.argv[1])
BOM = b"\xef\xbb\xbf"
REMARK = "größe ≤ 寄存器 🚀".encode()
# One case for each kind of edit, and for errors that only the analysis or only ptxas sees.
CASES = ["healthy", "no-bounds", "over-pool", "four-warpgroups-as-reported", "dec-above-entry"]


def on_one_line(text):
    head, body = text.split(b".address_size 64", 1)
    return head + b".address_size 64\n" + re.sub(rb"\s*(//.*)?\n\s*", b" ", body)


def with_hex_counts(text):
    pattern = rb"(setmaxnreg\S+\s+|\.maxntid\s+|\.reqntid\s+|\.minnctapersm\s+)(\d+)"
    return re.sub(pattern, lambda match: b"%s0x%X" % (match[1], int(match[2])), text)


ANY_TEXT = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom": lambda text: BOM + text,
    "nul": lambda text: text + b"\0",
    "no final newline": lambda text: text.rstrip(),
    "blank lines first": lambda text: b"\n \n\t" + text,
}
PTX = ANY_TEXT | {
    "utf-8 comments": lambda text: (
        b"/* %s */" % REMARK + text.replace(b";\n", b"; // %s\n" % REMARK)
    ),
    "latin-1 comments": lambda text: b"// gr\xf6\xdfe\n" + text,
    "one line": on_one_line,
    "hex counts": with_hex_counts,
}
IR = ANY_TEXT | {"utf-8 comments": lambda text: b"; %s\n" % REMARK + text}


def answer(text, name):
    """What check and fix say, without the places, and the cubin that fix makes."""
    path, cubin = Path(name), Path("an output.cubin")
    path.write_bytes(text)
    cubin.unlink(missing_ok=True)
    results = []
    for command in ["check"], ["fix", "-o", cubin]:
        done = subprocess.run(
            ["regpool", *command, "--format=json", path], capture_output=True, check=False
        )
        assert done.returncode < 2, (name, done.stderr)
        for kernel in json.loads(done.stdout)["kernels"]:
            codes = [message["code"] for message in kernel["findings"] + kernel["edits"]]
            results += [done.returncode, kernel["entry_registers"], kernel["roles"], codes]
    return results, machine_code(cubin) if cubin.exists() else None


def machine_code(cubin):
    sections = subprocess.check_output(["llvm-readelf", "--wide", "-S", cubin], text=True)
    [(offset, size)] = re.findall(r" \.text\.\S+ +PROGBITS +\w+ (\w+) (\w+)", sections)
    return cubin.read_bytes()[int(offset, 16) :][: int(size, 16)]


samples = [(root / f"test/cases/Inputs/{name}.ptx", PTX) for name in CASES]
failures = []
for sample, variants in [*samples, (root / "examples/dropped.ll", IR)]:
    clean = sample.read_bytes()
    expected = answer(clean, sample.name)
    assert expected[0]
    for variant, spoil in variants.items():
        assert spoil(clean) != clean, variant
        got = answer(spoil(clean), f"{variant} (no extension)")
        if got != expected:
            failures.append(f"{sample.name}, {variant}: {got[0]} for {expected[0]}")
assert not failures, "\n".join(failures)

# An edit keeps the file's own line ending and marks.
for name in "no-bounds", "four-warpgroups-as-reported", "roles-rejoin":
    text = (
        BOM + (root / f"test/cases/Inputs/{name}.ptx").read_bytes().replace(b"\n", b"\r\n") + b"\0"
    )
    fixed = subprocess.check_output(["regpool", "fix", "--no-ptxas", "-", "-o", "-"], input=text)
    assert fixed != text and fixed.startswith(BOM) and fixed.endswith(b"\r\n\0"), name
    assert not re.search(rb"(?<!\r)\n", fixed), name

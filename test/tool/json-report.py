# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %S/Inputs
import json
import subprocess
import sys
from pathlib import Path

inputs = Path(sys.argv[1])


def run(status, *arguments):
    result = subprocess.run(["regpool", "--format", "json", *arguments], capture_output=True)
    assert result.returncode == status, result
    assert status == 2 or not result.stderr, result
    report = json.loads(result.stdout)
    assert report["schema"] == 1
    return report


# Every kernel is listed, with or without sites.
Path("two.ptx").write_text((inputs / "healthy.ptx").read_text() + ".entry plain() { ret; }\n")
gemm, plain = run(0, "check", "two.ptx")["kernels"]
assert (gemm["file"], gemm["name"], gemm["target"]) == ("two.ptx", "gemm", "sm_90a")
assert (gemm["sites"], gemm["threads"], gemm["entry_registers"]) == (2, 384, 168)
assert (gemm["held"], gemm["pool"], gemm["proven"]) == (504, 504, True)
assert [(role["warps"], role["requests"], role["budget"]) for role in gemm["roles"]] == [
    ([0, 1, 2, 3], [40], 40),
    (list(range(4, 12)), [232], 232),
]
assert gemm["findings"] == gemm["edits"] == []
assert (plain["name"], plain["sites"], plain["threads"], plain["roles"]) == ("plain", 0, None, [])

# `quiet` is about the text alone.
[gemm] = run(0, "fix", "--quiet", inputs / "dropped.ptx", "-o", "out.ptx")["kernels"]
assert [edit["code"] for edit in gemm["edits"]] == ["added-bounds"]
assert gemm["findings"] == []

# Several files make one document, even if one is unreadable.
report = run(2, "check", inputs / "overdrawn.ptx", "missing", inputs / "healthy.ptx")
[finding] = report["kernels"][0]["findings"]
assert (finding["code"], finding["severity"]) == ("pool-deadlock", "error")
assert finding["message"].startswith("'gemm' ") and "; help: " in finding["message"]
assert finding["file"].endswith("overdrawn.ptx") and finding["line"] > 0
assert len(report["kernels"]) == 2
assert [failure["file"] for failure in report["failures"]] == ["missing"]

# A long name is cut in text alone.
name = "_Z" + "k" * 3000 + "End"
Path("long.ptx").write_text((inputs / "overdrawn.ptx").read_text().replace("gemm", name))
[kernel] = run(1, "check", "long.ptx")["kernels"]
assert kernel["name"] == name and name in kernel["findings"][0]["message"]
text = subprocess.run(["regpool", "check", "long.ptx"], capture_output=True, text=True).stderr
assert "'_Zkkk" in text and "k...k" in text and "kEnd'" in text and len(text) < 1000

# Names that are not UTF-8, or that hold control characters, break neither JSON nor a terminal.
file = b'a "b"\xff\033[2J.ll'
with open(file, "wb") as stream:
    stream.write((inputs / "dropped.ll").read_bytes().replace(b"@gemm", rb'@"g\FF\1B\C3\A9"'))
[kernel] = run(1, "check", "--no-ptxas", file)["kernels"]
assert kernel["file"] == 'a "b"\ufffd\033[2J.ll' and kernel["name"] == "g\ufffd\033é"
text = subprocess.run(["regpool", "check", "--no-ptxas", file], capture_output=True).stderr.decode()
assert r'a "b"\xff\x1b[2J.ll' in text and r"'g\xff\x1bé'" in text and "\033" not in text

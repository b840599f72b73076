# RUN: %python %s %root/docs
import re
import subprocess
import sys
from pathlib import Path


def regpool(*arguments):
    return subprocess.check_output(["regpool", *arguments], text=True)


docs = Path(sys.argv[1])
codes = dict(re.findall(r"^  (\S+) +(\w+) ", regpool("explain"), re.MULTILINE))
assert codes["dropped"] == "error" and codes["added-bounds"] == "note"
documented = re.findall(
    r"^\| `(\S+)` \| (\w+) \|", (docs / "findings.md").read_text(), re.MULTILINE
)
assert dict(documented) == codes

for code, severity in codes.items():
    headline, blank, *explanation = regpool("explain", code).splitlines()
    assert headline.startswith(f"{code} ({severity}): ") and not blank
    assert explanation and all(len(line) <= 80 for line in explanation)

flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", regpool("--help"), re.MULTILINE)
assert "--threads" in flags and "--no-ptxas" in flags
manual = "".join(page.read_text() for page in docs.glob("*.md"))
assert not [flag for flag in flags if f"`{flag}" not in manual]

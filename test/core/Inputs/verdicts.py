"""Expand a test's macros, run `regpool fix` on it, and print one line for each kernel.

usage: verdicts.py CC STEM FILE [OPTION...]    writes STEM.ptx, and STEM.out.ptx if no error remains

A line is the kernel's name, its findings' codes, and its edits' codes with a plus sign; or "clean".
With --messages, each finding and edit follows on a line of its own.
"""

import json
import subprocess
import sys
from pathlib import Path


def main():
    compiler, stem, source, *options = sys.argv[1:]
    macros = Path(__file__).with_name("macros.inc")
    expand = [compiler, "-E", "-P", "-w", "-x", "c", "-include", macros, source]
    text = subprocess.run(expand, stdout=subprocess.PIPE, text=True, check=True).stdout
    Path(stem + ".ptx").write_text(text.replace("; ", ";\n"))
    Path(stem + ".out.ptx").unlink(missing_ok=True)

    flags = [option for option in options if option not in ("--messages", "--with-ptxas")]
    flags += [] if "--with-ptxas" in options else ["--no-ptxas"]
    command = ["regpool", "fix", stem + ".ptx", "-o", stem + ".out.ptx", "--format=json", *flags]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode not in (0, 1):
        sys.exit(result.stdout)
    for kernel in json.loads(result.stdout)["kernels"]:
        codes = sorted({finding["code"] for finding in kernel["findings"]})
        codes += sorted({"+" + edit["code"] for edit in kernel["edits"]})
        print(kernel["name"] + ":", *codes or ["clean"])
        if "--messages" in options:
            for item in kernel["findings"] + kernel["edits"]:
                print(" ", item.get("severity", "note") + ":", item["message"])


if __name__ == "__main__":
    main()

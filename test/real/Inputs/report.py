"""Run regpool, and print its exit status and its JSON report in a form that suits FileCheck.

usage: report.py check|fix|tune ARGUMENT...

Codes are sorted and printed once, so that one line pins what is reported and what is not.
"""

import json
import subprocess
import sys


def run_regpool(*arguments):
    """Return the exit status and the report's kernels."""
    command = ["regpool", *map(str, arguments), "--format", "json"]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode not in (0, 1):
        sys.exit(f"exit status {result.returncode} from {' '.join(command)}")
    report = json.loads(result.stdout)
    assert report["schema"] == 1
    return result.returncode, report["kernels"]


def codes(items):
    return sorted({item["code"] for item in items})


def main():
    status, kernels = run_regpool(*sys.argv[1:])
    print("exit:", status)
    for kernel in kernels:
        for severity in ("error", "warning"):
            findings = [f for f in kernel["findings"] if f["severity"] == severity]
            print(f"{severity}s:", *codes(findings) or ["none"])
        print("edits:", *codes(kernel["edits"]) or ["none"])
        print("threads:", kernel["threads"])
        print("entry:", kernel["entry_registers"])
        for item in kernel["findings"] + kernel["edits"]:
            details = (value for key, value in item.items() if key not in ("code", "severity"))
            print(f"[{item['code']}]", *" ".join(map(str, details)).split())


if __name__ == "__main__":
    main()

"""Count the results in lit's JSON output. In CI, fail if a test that needs no GPU was skipped.

usage: summary.py RESULTS
"""

import json
import os
import sys
from pathlib import Path

PASSED = {"PASS", "FLAKYPASS", "XFAIL"}
SKIPPED = {"UNSUPPORTED", "SKIPPED"}
FILTERED_OUT = "EXCLUDED"


def main() -> int:
    tests = json.loads(Path(sys.argv[1]).read_text())["tests"]
    in_ci = os.environ.get("CI") == "true"
    passed = failed = skipped = 0
    for test in tests:
        name, code = test["name"], test["code"]
        if code in PASSED:
            passed += 1
        elif code in SKIPPED and in_ci and "gpu/" not in name:
            print(f"error: skipped in CI: {name}")
            failed += 1
        elif code in SKIPPED:
            skipped += 1
        elif code != FILTERED_OUT:
            failed += 1
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

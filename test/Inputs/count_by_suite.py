"""Counts lit's results for each LLVM. Fails unless every test that was chosen passed."""

import json
import sys
from collections import Counter
from pathlib import Path

chosen, passed = Counter(), Counter()
for test in json.loads(Path(sys.argv[1]).read_text())["tests"]:
    suite = test["name"].split(" :: ")[0]
    chosen[suite] += test["code"] != "EXCLUDED"
    passed[suite] += test["code"] == "PASS"
for suite in sorted(+chosen):
    print(f"{suite}: {passed[suite]} of {chosen[suite]} tests passed")
sys.exit(+passed != +chosen or not +chosen)

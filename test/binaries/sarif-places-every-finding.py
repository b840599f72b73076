# RUN: rm -rf %t && mkdir %t && cd %t && cp %ptx/overdrawn.ptx "a #{1}.ptx"
# RUN: %nvcc -c -o k.o -arch=sm_90a && llvm-ar rc k.a k.o && %python %s %ptx
import json
import subprocess
import sys
from pathlib import Path

inputs = Path(sys.argv[1]).resolve()


def sarif(status, *arguments):
    done = subprocess.run(["regpool", *arguments, "--format=sarif"], stdout=subprocess.PIPE)
    assert done.returncode == status
    log = json.loads(done.stdout)
    [run] = log["runs"]
    rules = [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert log["version"] == "2.1.0" and len(set(rules)) == len(rules)
    assert all(result["ruleId"] in rules for result in run["results"])
    return run["results"], run["invocations"][0]


def summary(result):
    [location] = result["locations"]
    place = location["physicalLocation"]
    kernel = location["logicalLocations"][0]["name"]
    assert f"'{kernel}'" in result["message"]["text"]
    return result["ruleId"], result["level"], place["artifactLocation"]["uri"], place.get("region")


results, invocation = sarif(2, "check", "./a #{1}.ptx", "k.a", inputs / "dropped.ll", "{missing}")
assert summary(results[0]) == (
    *("pool-deadlock", "error", "a%20%23%7B1%7D.ptx"),
    {"startLine": 16, "startColumn": 3},
)
assert summary(results[1]) == ("dropped", "error", "k.a", None)
assert summary(results[2])[::2] == ("dropped", (inputs / "dropped.ll").as_uri())
[failure] = invocation["toolExecutionNotifications"]
assert not invocation["executionSuccessful"]
assert failure["message"]["text"] == "{{missing}}: No such file or directory"

results, invocation = sarif(0, "check", inputs / "healthy.ptx")
assert results == [] and invocation["executionSuccessful"]
results, _ = sarif(0, "fix", inputs / "dropped.ptx", "-o", "out.ptx")
assert ("added-bounds", "note") in [summary(result)[:2] for result in results]

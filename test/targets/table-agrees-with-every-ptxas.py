# RUN: %python %s
"""`--probe` confirms each row that a ptxas knows, and the table says which those are."""

import json
import os
import re
import subprocess


def release(text):
    return tuple(map(int, text.split(".")))


assemblers = os.environ["REGPOOL_PTXAS_VERSIONS"].split(";")
assert len(assemblers) >= 2
for ptxas in assemblers:
    name = re.search(r"release (\d+\.\d+)", subprocess.getoutput(f"'{ptxas}' --version"))[1]
    listing = subprocess.check_output([ptxas, "--help"], text=True)
    probe = ["regpool", "targets", "--probe", "--ptxas", ptxas, "--format=json"]
    rows = json.loads(subprocess.check_output(probe))["targets"]
    confirmed = {row["name"] for row in rows if row["probe"] == "confirmed"}
    assert confirmed == set(re.findall(r"'(sm_\d+[af])'", listing)), (name, confirmed)
    for row in rows:
        is_known = release(row["first_cuda"]) <= release(name) <= release(row["last_cuda"] or name)
        assert row["probe"] == ("confirmed" if is_known else "unknown"), (name, row)
    plain = sorted(set(re.findall(r"'(sm_(?:80|90|1\d\d))'", listing)))
    rows = json.loads(subprocess.check_output(probe + plain))["targets"]
    assert [(row["supported"], row["probe"]) for row in rows] == [(False, "confirmed")] * len(plain)
    print(f"ptxas {name}: {len(confirmed)} capable and {len(plain)} plain targets agree")

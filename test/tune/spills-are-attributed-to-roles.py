# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs:$PYTHONPATH %python %s
"""Across loops, indexed branches and a local array, on each family and with each ptxas."""

import os
import re
import subprocess

from loads import write
from report import run_regpool

ROLES = "k:1/dec24/40switch,1/inc200/220loop,1/inc256/20array"
BYTES = {"": 4, ".64": 8, ".128": 16}


def roles_of(*flags):
    [kernel] = run_regpool("check", "k.ptx", "--allow", "spills", *flags)[1]
    return kernel["spill_bytes"], kernel["roles"]


def listed_spills(target):
    """The bytes of the stores that nvdisasm marks as spills, under the request above each."""
    subprocess.run(["ptxas", "-arch", target, "k.ptx", "-o", "k.cubin"], check=True)
    listing = subprocess.check_output(["nvdisasm", "-c", "k.cubin"], text=True)
    _, *parts = re.split(r"USETMAXREG.*(0x\w+)", listing)
    return {
        int(count, 16): sum(BYTES[size] for size in re.findall(r"STL(\.\d+|) .*SpillRefill", code))
        for count, code in zip(parts[::2], parts[1::2], strict=True)
    }


for target in "sm_90a", "sm_100a", "sm_120a":
    write("k.ptx", target, ROLES)
    total, (switch, loop, array) = roles_of()
    spills = {role["budget"]: role["spill_bytes"] for role in (switch, loop, array)}
    assert spills == listed_spills(target) and sum(spills.values()) == total, (target, spills)
    assert switch["spill_bytes"] and not switch["loop_spill_bytes"], (target, switch)
    assert loop["loop_spill_bytes"] > loop["spill_bytes"] / 2, (target, loop)
    assert not array["spill_bytes"] and 20 < array["registers_used"] < 64, (target, array)
    assert 192 < loop["registers_used"] <= 200, (target, loop)

# An old ptxas does not mark its spills, so there a local array would count too.
write("k.ptx", ROLES.replace("array", ""))
for ptxas in filter(None, os.environ.get("REGPOOL_PTXAS_VERSIONS", "").split(";")):
    total, (switch, loop, plain) = roles_of("--ptxas", ptxas)
    assert switch["spill_bytes"] and loop["loop_spill_bytes"], ptxas
    assert switch["spill_bytes"] + loop["spill_bytes"] == total and not plain["spill_bytes"], ptxas

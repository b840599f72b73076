# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %package %s

"""A repair takes the first ptxas that can read the PTX, also from NVIDIA's Python packages."""

import os
import sys
from pathlib import Path

import regpool
from observe import raises
from regpool import _toolkit

oldest, *_, newest = os.environ["REGPOOL_PTXAS_VERSIONS"].split(";")
for directory, program in ("toolkit", oldest), ("packages/nvidia/cu13/bin", newest):
    Path(directory).mkdir(parents=True)
    Path(directory, "ptxas").symlink_to(program)
sys.path.insert(0, "packages")
os.environ["PATH"] = "toolkit"
assert regpool.find_ptxas() == "toolkit/ptxas"

assert _toolkit.ptxas_for(".version 8.0\n.target sm_90a\n") == "toolkit/ptxas"
assert next(_toolkit.in_packages()) == "packages/nvidia/cu13/bin/ptxas"
assert _toolkit.ptxas_for(".version 9.4\n.target sm_110a\n") != "toolkit/ptxas"
with raises("no usable ptxas", "nvidia-cuda-nvcc", "99.0"):
    _toolkit.ptxas_for(".version 99.0\n.target sm_90a\n")

os.environ["REGPOOL_PTXAS"] = newest
assert regpool.find_ptxas() == newest

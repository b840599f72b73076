# RUN: %python %s %t
"""Every form, at its widest N and the largest entry count that refuses it, assembles with no
spill and no serialised wgmma. The releases of ptxas from 12.9 on take turns, so that each sees
each type."""

import os
import pathlib
import re
import sys

import wgmma_forms as forms


def release_of(ptxas):
    return tuple(map(int, pathlib.Path(ptxas).parent.name.split(".")[:2]))


listed = filter(None, os.environ.get("REGPOOL_PTXAS_VERSIONS", "").split(";"))
assemblers = [ptxas for ptxas in listed if release_of(ptxas) >= (12, 9)] or ["ptxas"]
for turn, ptxas in enumerate(assemblers):
    share = list(forms.all_forms())[turn :: len(assemblers)]
    kernels = [
        forms.kernel(f"k{i}", form, 256, forms.usable_entries(form, 256)[-1])
        for i, form in enumerate(share)
    ]
    _, log = forms.assemble(forms.split(pathlib.Path(sys.argv[1] + ".ptx"), kernels), ptxas)
    assert not re.search(r"C75\d\d", log), f"{ptxas}:\n{log}"
    assert log.count(" 0 bytes spill stores") == len(share), f"{ptxas}:\n{log}"

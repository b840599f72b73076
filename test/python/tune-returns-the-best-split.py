# RUN: %package %s

"""tune gives the tuned PTX and the splits that it tried."""

import regpool
from observe import CASES, warns

with warns("rebalanced"):
    result = regpool.tune(CASES / "producer-starved.ptx", jobs=1)
tuning = result.kernels[0].tuning
spills = {each.split: each.spill_bytes for each in tuning.candidates}
assert spills[tuning.chosen] < spills[tuning.original], tuning
assert tuning.chosen in str(result) and tuning.original in result.table
assert f"setmaxnreg.dec.sync.aligned.u32 {tuning.chosen.split('/')[0]};" in result.ptx

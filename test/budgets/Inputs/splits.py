"""The rows of published-budgets.tsv, and a model of the pool that is independent of regpool's.

In that file a comma separates warpgroups, a/b/c/d gives each warp its own budget, - is no request,
and 0 CTAs means that the source declares none.
"""

import csv
import re
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

WARP_THREADS = 32
GROUP_WARPS = 4
POOLS = 4
LANE_REGISTERS = 512
STEP = 8
MIN_COUNT = 24
MAX_COUNT = 256
MAX_ENTRY = 255


@dataclass(frozen=True)
class Split:
    line: int
    target: str
    budgets: tuple[int | None, ...]  # one a warp
    ctas: int
    maxnreg: int = 0
    # A request for the count that a warp already has is legal in both directions.
    equal_direction: str = "inc"

    @property
    def warps(self):
        return len(self.budgets)

    @property
    def threads(self):
        return self.warps * WARP_THREADS

    @property
    def largest(self):
        return max(filter(None, self.budgets))

    @property
    def entry(self):
        warps_in_pool = self.warps * self.ctas // POOLS
        limit = self.maxnreg or LANE_REGISTERS // warps_in_pool // STEP * STEP
        return min(limit, self.largest, MAX_ENTRY)

    @property
    def held_at_entry(self):
        return -(-self.entry // STEP) * STEP

    @property
    def pool(self):
        return self.held_at_entry * self.warps // POOLS

    @property
    def fits(self):
        held = [budget or self.held_at_entry for budget in self.budgets]
        return all(sum(held[pool::POOLS]) <= self.pool for pool in range(POOLS))

    @property
    def mixed(self):
        starts = range(0, self.warps, GROUP_WARPS)
        return any(len(set(self.budgets[i : i + GROUP_WARPS])) > 1 for i in starts)

    def direction(self, budget):
        if budget == self.held_at_entry:
            return "inc" if budget == self.largest else self.equal_direction
        return "inc" if budget > self.held_at_entry else "dec"

    def runs(self, unit=None):
        """Return (first warp, end, budget) for each run of equal budgets within `unit` warps."""
        result = []
        for (budget, _), run in groupby(
            range(self.warps), lambda warp: (self.budgets[warp], warp // (unit or self.warps))
        ):
            warps = list(run)
            result.append((warps[0], warps[-1] + 1, budget))
        return result

    def overdrawn(self):
        """Raise budgets a step at a time, and stop at the first split that does not fit."""
        split = self
        # With the SM to itself, each of two warpgroups enters with all that it may ask for.
        if split.entry >= min(split.largest, MAX_ENTRY):
            split = replace(split, ctas=split.ctas + 1)
        while split.fits:
            raised = max(budget for budget in split.budgets if budget and budget < MAX_COUNT)
            budgets = tuple(b + STEP if b == raised else b for b in split.budgets)
            split = replace(split, budgets=budgets)
        return split


def parse_budgets(text):
    for group in text.split(","):
        warps = group.split("/") if "/" in group else [group] * GROUP_WARPS
        yield from (None if warp == "-" else int(warp) for warp in warps)


def published():
    with Path(__file__).with_name("published-budgets.tsv").open(newline="") as file:
        for line, row in enumerate(csv.DictReader(file, delimiter="\t"), start=2):
            maxnreg = re.search(r"\.maxnreg (\d+)", row["note"])
            split = Split(
                line=line,
                target=row["arch"],
                budgets=tuple(parse_budgets(row["budgets"])),
                ctas=int(row["ctas_per_sm"]) or 1,
                maxnreg=int(maxnreg[1]) if maxnreg else 0,
                equal_direction="dec" if row["note"].startswith("dec to") else "inc",
            )
            assert split.threads == int(row["threads_per_cta"]) and split.fits, row
            yield split

# RUN: %python %s | FileCheck %s
# CHECK: {{[0-9]{3,} }}plans and {{[0-9]{2,} }}refusals agree
"""The search tries every entry count and every count of every role. It shares no formula with the
planner: it knows only the size of the register file and the rule of the pool."""

import itertools
import random

import plans

COUNTS = range(24, 257, 8)
SM_THREADS = {"sm_90a": 2048, "sm_100f": 2048, "sm_107a": 1024, "sm_120a": 1536}


def parse(text):
    _, warpgroups, *count = text.split(":")
    return int(warpgroups), int(count[0].rstrip("+")) if count else None, text.endswith("+")


def is_served(roles, counts, entry):
    return sum(role[0] * (count - entry) for role, count in zip(roles, counts, strict=True)) <= 0


def search(roles, ctas, target):
    """Returns the largest entry count that can launch, and the best count of the poorest open
    role; or None if nothing fits."""
    threads = 128 * sum(role[0] for role in roles)
    if threads > 1024 or threads * ctas > SM_THREADS[target]:
        return None
    entries = [entry for entry in COUNTS if entry * threads * ctas <= 65536]
    choices = [COUNTS if count is None else [count] for _, count, _ in roles]
    poorest = [
        min((c for c, role in zip(counts, roles, strict=True) if role[1] is None), default=0)
        for counts in itertools.product(*choices)
        if any(is_served(roles, counts, entry) for entry in entries)
    ]
    return (max(entries), max(poorest)) if poorest else None


def check(text, ctas, target):
    roles = [parse(role) for role in text.split()]
    plan, best = plans.plan(text, ctas, target), search(roles, ctas, target)
    assert plan["fits"] == bool(best)
    if not best:
        assert plan["reason"] and not plan["roles"]
        return False
    entry, share = best
    counts = [role["registers"] for role in plan["roles"]]
    assert plan["entry_registers"] == min(entry, 255) and is_served(roles, counts, entry)
    assert plan["gains"] == (max(counts) > entry)
    assert plan["spare"] == sum(r[0] * (entry - c) for r, c in zip(roles, counts, strict=True))
    for i, (role, (warpgroups, wanted, may_grow)) in enumerate(
        zip(plan["roles"], roles, strict=True)
    ):
        count = role["registers"]
        assert count in COUNTS and role["warpgroups"] == warpgroups
        assert count >= entry if role["direction"] == "inc" else count < entry
        assert count >= wanted if may_grow else count == (wanted or share)
        if may_grow and count < 256:
            assert not is_served(roles, [*counts[:i], count + 8, *counts[i + 1 :]], entry)
    return True


def random_request(rng):
    roles, open_roles = [], rng.randint(0, 2)
    for i in range(rng.randint(max(1, open_roles), 4)):
        count = "" if i < open_roles else f":{rng.choice(COUNTS[:18])}{rng.choice(['', '+'])}"
        roles.append(f"r{i}:{rng.choice([1, 1, 1, 2, 3])}{count}")
    rng.shuffle(roles)
    return " ".join(roles), rng.choice([1, 1, 2, 3, 4]), rng.choice(list(SM_THREADS))


rng = random.Random(4)
cases = [(*request, target) for request in plans.requests() for target in SM_THREADS]
cases += [random_request(rng) for _ in range(500)]
fitted = 0
for case in cases:
    try:
        fitted += check(*case)
    except AssertionError as error:
        raise AssertionError(case) from error
print(f"{fitted} plans and {len(cases) - fitted} refusals agree")

# RUN: %python %s > %t.cu
# RUN: FileCheck %s < %t.cu
# RUN: c++ -std=c++14 -Wall -Wextra -Wpedantic -Werror -I%build/include -fsyntax-only -x c++ %t.cu
# RUN: clang -std=c++20 -Wall -Wextra -Werror -I%build/include -fsyntax-only -x c++ %t.cu
# RUN: nvcc -arch=sm_90a -Werror all-warnings -I%build/include -ptx %t.cu -o %t.ptx
# CHECK: // {{[0-9]{3,} }}plans
"""Prints each plan of the tool as assertions about the header's."""

import random

import plans


def spell(role):
    _, warpgroups, *count = role.split(":")
    count = [count[0].rstrip("+"), str(role.endswith("+")).lower()] if count else []
    return f"regpool::role<{', '.join([warpgroups, *count])}>"


def random_request(rng):
    counts = ["", "", ":24", ":24+", ":40+", ":56", ":104+", ":136", ":232"]
    roles = (f"r{i}:{rng.randint(1, 2)}{rng.choice(counts)}" for i in range(rng.randint(1, 5)))
    return " ".join(roles), rng.choice([1, 1, 2, 3])


rng = random.Random(5)
cases = list(plans.fitting([*plans.requests(), *(random_request(rng) for _ in range(250))]))
print(f"#include <regpool/setmaxnreg.cuh>\n// {len(cases)} plans")
for i, (roles, ctas, plan) in enumerate(cases):
    print(f"using P{i} = regpool::plan<{ctas}, {', '.join(map(spell, roles.split()))}>;")
    facts = {k: plan[k] for k in ("threads", "ctas", "entry_registers", "pool", "spare", "gains")}
    for r, role in enumerate(plan["roles"]):
        facts |= {f"{k}({r})": role[k] for k in ("registers", "first_warpgroup", "widest_wgmma")}
        facts[f"increases({r})"] = role["direction"] == "inc"
    for name, value in facts.items():
        print(f'static_assert(P{i}::{name} == {str(value).lower()}, "{roles}");')

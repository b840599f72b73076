"""Prints a CUDA program that runs the planned kernels for 1 to 4 math warpgroups."""

import plans

cases = list(plans.fitting(plans.requests(range(1, 5))))
print('#include "run_plans.cuh"')
for i, case in enumerate(cases):
    print(plans.cuda_kernel(f"plan{i}", *case))
print("int main() {\n  return run_plans({")
for i, (roles, ctas, plan) in enumerate(cases):
    works = (f"work<{plans.live_values(r)}>" for r in plan["roles"] for _ in range(r["warpgroups"]))
    print(f'{{"{roles}", {ctas}, {plan["entry_registers"]}, plan{i}, {{{", ".join(works)}}}}},')
print("});\n}")

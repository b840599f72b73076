"""The requests that the planner's tests share, and kernels built from the tool's own lines."""

import json
import re
import subprocess

MIXED = (
    "load:1:24 softmax:2 correction:1:80",
    "math:2 producer:1:40",
    "load:1:24+ store:1:32+ math:3",
    "load:2:24 scores:1 values:1 epilogue:1:56",
    "load:1:24 mma:1:104 epilogue:1:112",
    "a:1 b:2",
    "only:2",
)


def requests(math_warpgroups=range(1, 8), mixed=MIXED):
    """Yields (roles, CTAs), whether they fit or not."""
    for ctas in (1, 2):
        for count in math_warpgroups:
            yield f"producer:1:24 math:{count}", ctas
            yield f"producer:1:40 math:{count}", ctas
        for roles in mixed:
            yield roles, ctas


def run_plan(roles, ctas, *flags):
    command = ["regpool", "plan", *(f"--role={role}" for role in roles.split())]
    done = subprocess.run([*command, f"--ctas={ctas}", *flags], stdout=subprocess.PIPE, text=True)
    assert done.returncode in (0, 1), command
    return done


def plan(roles, ctas, target="sm_90a"):
    done = run_plan(roles, ctas, f"--arch={target}", "--format=json")
    result = json.loads(done.stdout)
    assert result["fits"] == (done.returncode == 0)
    return result


def emit(roles, ctas, language, target="sm_90a"):
    return run_plan(roles, ctas, f"--arch={target}", f"--emit={language}").stdout


def fitting(some_requests, target="sm_90a"):
    """Yields (roles, CTAs, plan)."""
    for roles, ctas in some_requests:
        if (result := plan(roles, ctas, target))["fits"]:
            yield roles, ctas, result


def live_values(role):
    """Nearly as many as the role has registers."""
    return role["registers"] - 20


def cuda_kernel(name, roles, ctas, result, target="sm_90a"):
    """The emitted kernel, with a call of work.cuh's function in place of each comment."""
    source = emit(roles, ctas, "cuda", target)
    source = source.replace("__global__", 'extern "C" __global__')
    source = source.replace("kernel()", f"{name}(unsigned *out, int rounds)")
    for role in result["roles"]:
        work = f"store(out, work<{live_values(role)}>(threadIdx.x, rounds));"
        source = source.replace(f"// the work of {role['name']}\n", work + "\n")
    return source


def read_cubin(path):
    """Maps each kernel to its entry count and its set of requests, by NVIDIA's own reader."""
    usage = subprocess.check_output(["cuobjdump", "-res-usage", path], text=True)
    entries = dict(re.findall(r"Function (\S+):\s+REG:(\d+)", usage))
    listing = subprocess.check_output(["nvdisasm", "-c", path], text=True)
    pieces = re.split(r"^\.text\.(\S+):$", listing, flags=re.MULTILINE)
    kernels = {}
    for name, code in zip(pieces[1::2], pieces[2::2], strict=True):
        found = re.findall(r"USETMAXREG\.(TRY_ALLOC|DEALLOC)\S* (?:\w+, )?(0x\w+)", code)
        made = {("dec" if kind == "DEALLOC" else "inc", int(count, 16)) for kind, count in found}
        kernels[name] = int(entries[name]), made
    return kernels


def as_built(result):
    """What read_cubin must find in a kernel that follows the plan."""
    return result["entry_registers"], {(r["direction"], r["registers"]) for r in result["roles"]}

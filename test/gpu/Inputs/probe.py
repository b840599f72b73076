"""Confirm the hardware rules of setmaxnreg on the first GPU that CUDA shows.

Exits 0 if every rule holds, 1 if one does not, and 2 if the probes cannot run.
"""

import argparse
import ctypes
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rules import GREETING, LATE_NANOSECONDS, RULES, requests_of, write_ptx

SECONDS_A_PROBE = 30
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76
NEVER = 2**64 - 1


class Failure(Exception):
    pass


class DriverError(Failure):
    pass


class Driver:
    """`driver.cuInit(0)` calls that function, and raises the name of its error."""

    def __init__(self):
        try:
            self.library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise Failure(f"found no CUDA driver: {error}") from None
        self.cuInit(0)
        self.device = self.get(ctypes.c_int, "cuDeviceGet", 0)

    def __getattr__(self, name):
        def call(*arguments):
            if status := getattr(self.library, name)(*arguments):
                text = ctypes.c_char_p()
                self.library.cuGetErrorName(status, ctypes.byref(text))
                raise DriverError(text.value.decode() if text.value else f"CUDA error {status}")

        return call

    def get(self, kind, name, *arguments):
        result = kind()
        getattr(self, name)(ctypes.byref(result), *arguments)
        return result


def describe_gpu():
    driver = Driver()
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), driver.device)
    major, minor = (
        driver.get(ctypes.c_int, "cuDeviceGetAttribute", attribute, driver.device).value
        for attribute in (CAPABILITY_MAJOR, CAPABILITY_MINOR)
    )
    if major < 9:
        raise Failure(f"{name.value.decode()} is sm_{major}{minor}, which has no setmaxnreg")
    return name.value.decode(), f"sm_{major}{minor}a"


def launch(rule, cubin):
    """Return what each warp did, in the form of `rule.expected`."""
    driver = Driver()
    driver.cuCtxSetCurrent(driver.get(ctypes.c_void_p, "cuDevicePrimaryCtxRetain", driver.device))
    module = driver.get(ctypes.c_void_p, "cuModuleLoadData", cubin.read_bytes())
    kernel = driver.get(ctypes.c_void_p, "cuModuleGetFunction", module, b"probe")
    times = (ctypes.c_uint64 * rule.warps)(*[NEVER] * rule.warps)
    size = ctypes.c_size_t(ctypes.sizeof(times))
    slots = driver.get(ctypes.c_uint64, "cuMemAlloc_v2", size)
    driver.cuMemcpyHtoD_v2(slots, times, size)
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(slots))
    try:
        driver.cuLaunchKernel(kernel, 1, 1, 1, *rule.block, 0, None, parameters, None)
        driver.cuCtxSynchronize()
    except DriverError as error:
        return str(error)
    driver.cuMemcpyDtoH_v2(times, slots, size)
    judged = rule.expected if len(rule.expected) == rule.warps else "-" * rule.warps
    return "".join(
        "-" if mark == "-" else "?" if time == NEVER else ".w"[time > LATE_NANOSECONDS / 2]
        for mark, time in zip(judged, times, strict=True)
    )


def run(*command, timeout=None):
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    if result.returncode:
        raise Failure(result.stderr.strip() or f"{command[0]} ended with {result.returncode}")
    return result


def newest_ptx_version():
    return run("ptxas", "--list-version").stdout.split()[-1]


def assemble(rule, target, version, directory):
    """Return the cubin. A probe that ptxas has changed would prove nothing, and might not end."""
    source, cubin = directory / f"{rule.name}.ptx", directory / f"{rule.name}.cubin"
    source.write_text(write_ptx(rule, target, version))
    log = run("ptxas", "-v", f"-arch={target}", source, "-o", cubin).stderr
    entry = int(re.search(r"Used (\d+) registers", log)[1])
    if entry != rule.entry:
        raise Failure(f"ptxas gave {rule.name} an entry count of {entry}, and not {rule.entry}")
    listing = run("nvdisasm", "--print-code", cubin).stdout
    kept = {
        ("dec" if kind == "DEALLOC" else "inc", int(count, 16))
        for kind, count in re.findall(r"USETMAXREG\.(\w+).*?(0x[0-9a-f]+)", listing)
    }
    if kept != requests_of(rule):
        raise Failure(f"ptxas kept {sorted(kept)} of {sorted(requests_of(rule))} in {rule.name}")
    return cubin


def observe(rule, cubin):
    """A fault spoils the CUDA context, so each probe has a process of its own."""
    command = [sys.executable, "-B", __file__, "--launch", cubin, rule.name]
    try:
        output = run(*command, timeout=SECONDS_A_PROBE).stdout
    except subprocess.TimeoutExpired:
        return f"no end within {SECONDS_A_PROBE} s"
    (result,) = re.findall(r"^result: (.*)", output, re.MULTILINE)
    must_print = any("printf" in steps for steps in rule.roles.values())
    if must_print and not result.startswith("CUDA") and GREETING not in output:
        return "nothing printed"
    return result


def probe(rules, directory):
    name, target = describe_gpu()
    version = newest_ptx_version()
    print(f"{name} ({target})", flush=True)
    held = 0
    for rule in rules:
        result = observe(rule, assemble(rule, target, version, directory))
        holds = result == rule.expected
        held += holds
        print(f"{'holds' if holds else 'FAILS'}  {rule.name:24} {rule.claim}", flush=True)
        if not holds:
            print(f"       expected {rule.expected}\n       and got  {result}")
    if held < len(rules):
        print("A character stands for a warp: . went on at once, w waited, - is not judged.")
    print(f"{held} of {len(rules)} rules hold")
    return held == len(rules)


def main():
    parser = argparse.ArgumentParser(prog="test/gpu/probe", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROBE", help="run only these")
    parser.add_argument("--list", action="store_true", help="list the probes and their rules")
    parser.add_argument("--assemble", metavar="TARGET", help="only build the probes; needs no GPU")
    parser.add_argument("--launch", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - {rule.name for rule in RULES}:
        parser.error(f"no probe is named {min(unknown)}; see --list")
    rules = [rule for rule in RULES if rule.name in options.names or not options.names]

    if options.list:
        for rule in rules:
            print(f"{rule.name:24} {rule.claim}")
    elif options.launch:
        print("\nresult:", launch(rules[0], options.launch))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            if not options.assemble:
                return 0 if probe(rules, Path(scratch)) else 1
            version = newest_ptx_version()
            for rule in rules:
                assemble(rule, options.assemble, version, Path(scratch))
            print(f"{len(rules)} probes keep their requests on {options.assemble}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        print(f"probe: error: {failure}", file=sys.stderr)
        sys.exit(2)

"""Runs every form of wgmma whole and as regpool splits it, on random data, and compares the bits.

Usage: wgmma_matrix.py SCRATCH [PATTERN]. It needs regpool and ptxas on PATH, and the CUDA driver.
"""

import collections
import ctypes
import functools
import multiprocessing
import os
import pathlib
import random
import re
import struct
import sys

sys.path.insert(0, str(pathlib.Path(__file__).parents[2] / "split" / "Inputs"))
import wgmma_forms as forms

SWIZZLES = ("none", "128B", "64B", "32B")  # by a descriptor's mode
PLACEMENTS = ("aligned", "advanced in K", "base offset", "arbitrary")
TRIALS = [(mode, placement) for mode in range(4) for placement in PLACEMENTS for _ in range(2)]

# Random words are masked so that no sum is infinite or NaN, which would hide a difference.
FINITE = {
    "f16": (0xBFFFBFFF, 0),
    "bf16": (0x81FF81FF, 0x3E003E00),
    "tf32": (0x81FFFFFF, 0x3E000000),
    "f32": (0x81FFFFFF, 0x3E000000),
    "e4m3": (0xBFBFBFBF, 0),
    "e5m2": (0xBFBFBFBF, 0),
}

Case = collections.namedtuple("Case", "name columns entry guarded")


def cases_of(form):
    """Each N in the fewest pieces, and in more at an entry count that changes with N."""
    cases = []
    for turn, columns in enumerate(form.legal_columns()):
        entries = forms.usable_entries(form, columns)
        for entry in sorted({*entries[-1:], *entries[turn % 3 : turn % 3 + 1]}):
            cases.append(Case(f"n{columns}_at{entry}", columns, entry, turn % 7 == 6))
    return cases


def build(form, scratch):
    """Returns the cubins of the whole kernels, the split ones, and one with a wrong offset."""
    stem, cases = str(form).replace(" ", "_").replace(".", "_"), cases_of(form)
    whole = scratch / f"{stem}_whole.ptx"
    shapes = sorted({(case.columns, case.guarded) for case in cases})
    whole.write_text(forms.module(forms.kernel(f"n{n}", form, n, None, g) for n, g in shapes))
    kernels = [forms.kernel(c.name, form, c.columns, c.entry, c.guarded) for c in cases]
    split = forms.split(scratch / f"{stem}.ptx", kernels)
    if len(re.findall(r"wgmma\.mma_async", split.read_text())) < 2 * len(cases):
        raise RuntimeError(f"{split} has too few pieces")

    wrong = forms.split(scratch / f"{stem}_wrong.ptx", kernels[-1:])
    masking = "and.b32 split_at, split_at"
    wrong.write_text(
        wrong.read_text().replace(masking, f"add.u32 split_at, split_at, 1; {masking}")
    )
    return [forms.assemble(path)[0].read_bytes() for path in (whole, split, wrong)]


def descriptor(rng, mode, placement):
    """Its fields are in units of 16 bytes. Whatever the form, it stays within the shared tile."""
    most_leading = 2048 >> mode if mode else 160
    unit = 1 if placement == "arbitrary" else 64 if mode else 8
    leading, stride = (rng.randrange(unit, most + 1, unit) for most in (most_leading, 160))
    start, base_offset = rng.randrange(0, 512, unit), 0
    if placement == "advanced in K":
        start += rng.choice((2, 4, 6))
    elif placement == "base offset":
        start += 8 * rng.randrange(1, 8)
        base_offset = start // 8 % 8
    elif placement == "arbitrary":
        base_offset = rng.randrange(8)
    return start | leading << 16 | stride << 32 | base_offset << 49 | mode << 62


def make_trials(rng):
    return b"".join(
        struct.pack(
            "<QQII8x",
            descriptor(rng, rng.randrange(4), "aligned"),
            descriptor(rng, mode, placement),
            i % 2 or rng.randrange(2),
            i % 2 or rng.randrange(2),
        )
        for i, (mode, placement) in enumerate(TRIALS)
    )


def random_words(rng, kind, count):
    keep, force = FINITE.get(kind, (0xFFFFFFFF, 0))
    words = [rng.getrandbits(32) & keep | force for _ in range(count)]
    if kind == "s32":  # near the limits, so that .satfinite matters
        words = [
            rng.choice((word, word >> 16 | 0x7FFF0000, word >> 16 | 1 << 31)) for word in words
        ]
    return struct.pack(f"<{count}I", *words)


def make_data(accumulator, kind):
    """The shared tile, and each thread's words."""
    rng, threads = random.Random(accumulator + kind), forms.WARPGROUP
    patterns = "4e" if kind == "tf32" else "489cde"
    metadata = [int("".join(rng.choices(patterns, k=8)), 16) for _ in range(threads)]
    words = random_words(rng, accumulator, forms.A_WORD * threads)
    words += random_words(rng, kind, 4 * threads) + struct.pack(f"<{threads}I", *metadata)
    return random_words(rng, kind, forms.SHARED_BYTES // 4), words


class Device:
    MAX_DYNAMIC_SHARED_SIZE_BYTES = 8

    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        row = 4 * forms.WARPGROUP
        sizes = forms.SHARED_BYTES, forms.THREAD_WORDS * row, 32 * len(TRIALS)
        sizes += (len(TRIALS) * forms.A_WORD * row,)
        self.buffers = [ctypes.c_uint64() for _ in sizes]
        for buffer, size in zip(self.buffers, sizes, strict=True):
            self.call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(size))
        self.tile, self.words, self.trials, self.out = self.buffers
        self.results = ctypes.create_string_buffer(sizes[-1])

    def call(self, name, *arguments):
        status = getattr(self.driver, name)(*arguments)
        if status:
            raise RuntimeError(f"{name} failed with CUDA error {status}")

    def upload(self, buffer, data):
        self.call("cuMemcpyHtoD_v2", buffer, data, ctypes.c_size_t(len(data)))

    def load(self, cubin):
        module = ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), cubin)
        return module

    def run(self, module, name, threads, registers):
        """Returns the accumulators of each trial."""
        function, size = ctypes.c_void_p(), 4 * forms.WARPGROUP * registers
        total, shared = ctypes.c_size_t(size * len(TRIALS)), forms.SHARED_BYTES
        self.call("cuModuleGetFunction", ctypes.byref(function), module, name.encode())
        self.call("cuFuncSetAttribute", function, self.MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
        self.call("cuMemsetD8_v2", self.out, 0xFF, total)
        arguments = (ctypes.c_void_p * 4)(*map(ctypes.addressof, self.buffers))
        shape = len(TRIALS), 1, 1, threads, 1, 1
        self.call("cuLaunchKernel", function, *shape, shared, None, arguments, None)
        if status := self.driver.cuCtxSynchronize():
            raise RuntimeError(f"the kernel {name} ended with CUDA error {status}")
        self.call("cuMemcpyDtoH_v2", self.results, self.out, total)
        start = ctypes.addressof(self.results)
        return [ctypes.string_at(start + i * size, size) for i in range(len(TRIALS))]


def differing_trials(device, form, case, whole, split):
    registers = form.registers(case.columns)
    _, threads = forms.role_and_threads(form, case.columns, case.entry)
    expected = device.run(whole, f"n{case.columns}", forms.WARPGROUP, registers)
    found = device.run(split, case.name, threads, registers)
    return [trial for trial, a, b in zip(TRIALS, expected, found, strict=True) if a != b]


def find_faults(form, cubins):
    device, rng, cases = Device(), random.Random(str(form)), cases_of(form)
    whole, split, wrong = map(device.load, cubins)
    tile, words = make_data(form.accumulator, form.a)
    device.upload(device.tile, tile)
    device.upload(device.words, words)
    differing = collections.defaultdict(set)
    for case in cases:
        device.upload(device.trials, make_trials(rng))
        for trial in differing_trials(device, form, case, whole, split):
            differing[trial].add(case.name)
    missed = set(TRIALS) - set(differing_trials(device, form, cases[-1], whole, wrong))
    return [
        f"differs with swizzle {SWIZZLES[mode]}, {placement}: {' '.join(sorted(names))}"
        for (mode, placement), names in sorted(differing.items())
    ] + [
        f"a wrong offset is not caught with swizzle {SWIZZLES[mode]}, {placement}"
        for mode, placement in sorted(missed)
    ]


def check(form, scratch):
    try:
        return find_faults(form, build(form, scratch))
    except RuntimeError as error:
        return [str(error)]


def main():
    scratch = pathlib.Path(sys.argv[1])
    scratch.mkdir(parents=True, exist_ok=True)
    pattern = sys.argv[2] if len(sys.argv) > 2 else ""
    chosen = [form for form in forms.all_forms() if re.search(pattern, str(form))]
    if not chosen:
        sys.exit(f"no form matches '{pattern}'")
    passed = 0
    # A kernel that faults spoils its process for CUDA, so each form has one of its own.
    with multiprocessing.Pool(min(len(os.sched_getaffinity(0)), 16), maxtasksperchild=1) as pool:
        results = pool.imap(functools.partial(check, scratch=scratch), chosen)
        for form, faults in zip(chosen, results, strict=True):
            cases = cases_of(form)
            span = f"N {cases[0].columns} to {cases[-1].columns}, {len(cases)} kernels"
            verdict = "FAILED" if faults else "same"
            print(f"{verdict}: {form}, {span}", *faults, sep="\n  ", flush=True)
            passed += not faults
    kernels = sum(len(cases_of(form)) for form in chosen)
    print(f"{passed} of {len(chosen)} forms passed: {kernels} kernels, {len(TRIALS)} trials each")
    return passed != len(chosen)


if __name__ == "__main__":
    sys.exit(main())

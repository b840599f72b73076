# RUN: %python %s %build/include %S/Inputs/planned.cu %t | FileCheck %s
# CHECK: nvcc: on for {{.*}}sm_110a sm_110f{{.*}}; off for {{.*}}sm_80{{.*}} sm_90
# CHECK: NVRTC: on for {{.*}}sm_110a sm_110f{{.*}}; off for {{.*}}sm_80{{.*}} sm_90
# CHECK: clang: on for {{.*}}sm_90a{{.*}}; off for {{.*}}sm_80{{.*}} sm_90
"""Each compiler is tried on every target that it knows, plain or not."""

import ctypes
import json
import os
import re
import subprocess
import sys
from pathlib import Path

include, source, stem = sys.argv[1:]
rows = json.loads(subprocess.check_output(["regpool", "targets", "--format=json"]))["targets"]
capable = {row["name"]: row for row in rows}
targets = sorted({*capable, *(name[:-1] for name in capable), "sm_80"})
# The last assertion compiles only where the header knows the target's own limit.
probe = Path(f"{stem}.cu")
probe.write_text(f"""#include "{source}"
#if CUDA_CTA_RECONFIG_ACTIVATED != REGPOOL_HAS_SETMAXNREG
#error CUTLASS's gate differs
#endif
static_assert(regpool::plan<CTAS, regpool::role<1>>::threads == 128, "");
""")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stderr if done.returncode else done.stdout


def nvcc(target, flags):
    return run("nvcc", f"-arch={target}", "-ptx", *flags, probe, "-o", "-")


def clang(target, flags):
    flags = [*flags, "--cuda-device-only", "-nocudainc", "-nocudalib", "--cuda-feature=+ptx90"]
    flags += [f"--cuda-path={stem}.none", "-O2", "-S", "-emit-llvm", "-Wall", "-Werror"]
    return run(
        "clang", f"--cuda-gpu-arch={target}", "-Wno-unknown-cuda-version", *flags, probe, "-o-"
    )


def load_nvrtc():
    home = Path(os.environ["CUDA_HOME"])
    folders = home / "lib64", home / "lib", *Path(sys.prefix).glob("lib/*/*/nvidia/cu13/lib")
    path = next(path for folder in folders for path in sorted(folder.glob("libnvrtc.so.*")))
    for builtins in sorted(path.parent.glob("libnvrtc-builtins.so.*"))[:1]:
        ctypes.CDLL(builtins)
    return ctypes.CDLL(path)


def nvrtc(target, flags):
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    assert not library.nvrtcCreateProgram(ctypes.byref(program), probe.read_bytes(), b"p", 0, 0, 0)
    words = [word.encode() for word in (f"-arch={target.replace('sm', 'compute')}", *flags)]
    options = (ctypes.c_char_p * len(words))(*words)
    part = "ProgramLog" if library.nvrtcCompileProgram(program, len(words), options) else "PTX"
    getattr(library, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(library, f"nvrtcGet{part}")(program, text)
    return text.value.decode()


library = load_nvrtc()
for name, build in (("nvcc", nvcc), ("NVRTC", nvrtc), ("clang", clang)):
    on, off = [], []
    for target in targets:
        ctas = capable[target]["sm_threads"] // 128 if target in capable else 1
        text = build(target, [f"-I{include}", f"-DCTAS={ctas}"])
        if re.search(r"(?i)unsupported (CUDA )?gpu architecture|invalid value for --gpu", text):
            continue
        assert "by_hand" in text and "error" not in text, (name, target, text)
        directions = sorted(re.findall(r"setmaxnreg\.(\w+)\.sync", text))
        assert directions == ["dec", "dec", "inc", "inc"] * (target in capable), (name, target)
        (on if directions else off).append(target)
        if directions and name != "nvcc":
            text = build(target, [f"-I{include}", f"-DCTAS={ctas + 1}"])
            assert "cannot hold that many CTAs" in text, (name, target)
    print(f"{name}: on for {' '.join(on)}; off for {' '.join(off)}")

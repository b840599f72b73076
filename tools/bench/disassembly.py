"""What nvdisasm and regpool each read from a cubin, in one form, so that they can be compared."""

import json
import re
import subprocess
from pathlib import Path

# By kernel: its target, its entry count, and its requests in the order of the machine code.
Kernels = dict[str, tuple[str, int, list[str]]]


def read_with_nvdisasm(cubin: Path) -> Kernels:
    command = ["nvdisasm", "--no-dataflow", str(cubin)]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if named := re.search(r"^\s*\.target\s+(\w+)", text, re.MULTILINE):
        target = named[1]
    else:  # a cubin from before CUDA 13
        flags = re.findall(r'\.headerflags\s+@"(.*)"', text)[0]
        target = "sm_" + re.findall(r"EF_CUDA_SM(\d+)", flags)[0] + "a" * ("ACCELERATORS" in flags)
    counts = dict(re.findall(r"EIATTR_REGCOUNT.*?index@\((\S+)\).*?(0x\w+)", text, re.DOTALL))
    _, *parts = re.split(r"^\.text\.(\S+):$", text, flags=re.MULTILINE)
    code = dict(zip(parts[::2], parts[1::2], strict=True))
    counts |= re.findall(r'\.text\.([^\s,]+),.*\s+\.sectioninfo\s+@"SHI_REGISTERS=(\d+)', text)
    return {
        name: (
            target,
            int(counts[name], 0),
            [
                f"{'dec' if mode == 'DEALLOC' else 'inc'} {int(count, 16)}"
                for mode, count in re.findall(r"USETMAXREG\.(\w+).*?(0x\w+)", code[name])
            ],
        )
        for name in re.findall(r'\.other\s+(\S+),@"STO_CUDA_ENTRY', text)
    }


def read_with_regpool(cubin: Path) -> Kernels:
    """nvdisasm names an `f` target without its suffix, so this does too."""
    command = ["regpool", "check", "--format", "json", str(cubin)]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    return {
        kernel["name"]: (
            kernel["target"].removesuffix("f"),
            kernel["entry_registers"],
            [f"{request['direction']} {request['count']}" for request in kernel["requests"]],
        )
        for kernel in report["kernels"]
    }

# RUN: %python %s %t
"""Puts one instruction in a role, and compares regpool's prediction with what ptxas does."""

import json
import pathlib
import subprocess
import sys

source = pathlib.Path(sys.argv[1] + ".ptx")
KERNEL = """.version 8.7
.target {target}
.address_size 64
.extern .func (.param .b32 r) vfprintf(.param .b64 a, .param .b64 b, .param .b64 c);
.extern .func __profile(.param .b64 a);
.shared .align 16 .b8 data[512];
.visible .entry k() .maxntid 256 .maxnreg {entry} {{
  .reg .b32 r<32>; .reg .b64 d<16>; .reg .pred p;
  mov.u32 r0, %tid.x; setp.lt.u32 p, r0, 128; @p bra LOW;
  setmaxnreg.inc.sync.aligned.u32 {entry}; ret;
LOW:
  setmaxnreg.dec.sync.aligned.u32 {role};
  {loads} {instruction}
  st.shared.b32 [data], r0; st.shared.b64 [data + 8], d0; ret;
}}
"""
LOADS = " ".join(
    [f"ld.shared.b32 r{i}, [data + {4 * i}];" for i in range(32)]
    + [f"ld.shared.b64 d{i}, [data + {128 + 8 * i}];" for i in range(16)]
)


def check(instruction, expected, target="sm_90a", role=24, entry=128):
    source.write_text(
        KERNEL.format(instruction=instruction, loads=LOADS, target=target, role=role, entry=entry)
    )
    built = subprocess.run(
        ["ptxas", f"-arch={target}", source, "-o", source.with_suffix(".cubin")],
        capture_output=True,
        text=True,
    )
    assert "line" not in built.stderr.split(";")[0] or "C760" in built.stderr, built.stderr
    is_lost = built.returncode != 0 or "'setmaxnreg' ignored" in built.stderr
    assert is_lost == bool(expected), (instruction, target, built.stderr)
    report = subprocess.run(
        ["regpool", "check", "--no-ptxas", "--format", "json", source], stdout=subprocess.PIPE
    )
    codes = [finding["code"] for finding in json.loads(report.stdout)["kernels"][0]["findings"]]
    assert codes == ([expected] if expected else []), (instruction, target, codes)


def mma(form, result, a, b):
    prefix = "d" if "f64" in form else "r"
    d, a, b = (
        "{" + ", ".join(f"{prefix}{first + i}" for i in range(count)) + "}"
        for first, count in ((0, result), (result, a), (result + a, b))
    )
    return f"{form} {d}, {a}, {b}, {d}{', r31, 0' if '.sp' in form else ''};"


for form in [
    ("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", 4, 2, 1),
    ("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16", 2, 4, 2),
    ("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32", 4, 2, 1),
    ("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32", 4, 2, 1),
    ("mma.sync.aligned.m16n8k32.row.col.s32.s4.s4.s32", 4, 2, 1),
    ("mma.sync.aligned.m16n8k32.row.col.f16.e4m3.e4m3.f16", 2, 4, 2),
    ("mma.sync.aligned.m16n8k128.row.col.s32.b1.b1.s32.and.popc", 4, 2, 1),
    ("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64", 2, 1, 1),
    ("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32", 4, 4, 4),
    ("wmma.mma.sync.aligned.row.col.m16n16k16.f16.f16", 4, 8, 8),
]:
    for target in ("sm_90a", "sm_120a"):
        check(mma(*form), "wide-instruction", target)
    check(mma(*form), None, role=32)
check(mma("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16", 2, 2, 1), None)
check(mma("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32", 8, 2, 2), None)
check(mma("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32", 2, 1, 1), None)
DOUBLE = mma("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64", 4, 2, 1)
check(DOUBLE, "wide-instruction", role=48, entry=56)
check(DOUBLE, None, role=48, entry=64)

COPY = "cp.async.bulk.shared::{}.mbarrier::complete_tx::bytes [r0], [{}], r1, [r2];"
check(COPY.format("cluster.global", "d0"), "dropped", "sm_120a")
check(COPY.format("cluster.global", "d0"), None, "sm_100a")
check(COPY.format("cta.global", "d0"), None, "sm_120a")
check(COPY.format("cluster.shared::cta", "r3"), None, "sm_120a")

QUAD, PAIR = "{r0, r1, r2, r3}", "{r0, r1}"
for shape in ("3d", "cube", "acube"):
    check(f"tex.grad.{shape}.v4.f32.f32 {QUAD}, [d0, {QUAD}], {QUAD}, {QUAD};", "dropped")
check(f"tex.grad.2d.v4.f32.f32 {QUAD}, [d0, {PAIR}], {PAIR}, {PAIR};", None)
check(f"tex.3d.v4.f32.f32 {QUAD}, [d0, {QUAD}];", None)

ARGUMENT = ".param .b64 a; .param .b32 r; st.param.b64 [a], d0;"
check(f"{{ {ARGUMENT} call (r), vfprintf, (a, a, a); }}", None, role=32)
check(f"{{ {ARGUMENT} call __profile, (a); }}", None, role=32)

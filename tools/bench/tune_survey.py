"""Tune real kernels from placeholders, and compare spills and estimates with ptxas's figures.

usage: tune_survey.py CACHE DIRECTORY

DIRECTORY receives the cubins that are worth timing, and a list of them. Exits 1 if a tuned kernel
spills more than its authors' does.
"""

import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

INPUTS = Path(__file__).resolve().parents[2] / "test/real/Inputs"
UNTIMED = ["attention-sm100"]

Json = dict[str, Any]


def regpool(*arguments: str | Path) -> Json:
    """Return the report on the input's one kernel."""
    command = ["regpool", *map(str, arguments), "--format", "json"]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    kernel: Json = next(kernel for kernel in report["kernels"] if kernel["sites"])
    return kernel


def set_counts(source: Path, target: Path, decrease: int, increase: int) -> Path:
    text = re.sub(r"(setmaxnreg\.dec\S*\s+)\d+", rf"\g<1>{decrease}", source.read_text())
    target.write_text(re.sub(r"(setmaxnreg\.inc\S*\s+)\d+", rf"\g<1>{increase}", text))
    return target


def collect_finalists(ptx: Path, folder: Path) -> dict[str, Path]:
    """Return the cubins that `tune --bench` would time, by their splits."""
    folder.mkdir()
    copy = f'cp "$REGPOOL_CUBIN" {shlex.quote(str(folder))}/"$(echo "$REGPOOL_SPLIT" | tr / -)"'
    regpool("tune", ptx, "-o", "/dev/null", "--rounds", "3", "--bench", f"{copy} && echo 1")
    return {path.name.replace("-", "/"): path for path in sorted(folder.iterdir())}


def list_builds(name: str, ptx: Path, split: str, out: Path) -> str:
    """Return the kernel's line of the list. Its tuned cubin is in `out` already."""
    finalists = collect_finalists(ptx, out / name)
    builds = {"authors": finalists.pop(split), "tuned": out / f"{name}.cubin", **finalists}
    if name == "256x208":
        starved = set_counts(ptx, ptx.with_suffix(".starved"), 40, 232)
        builds["from-40/232"] = out / "from-40-232.cubin"
        regpool("tune", starved, "-o", builds["from-40/232"])
    return " ".join([name, *(f"{label}={path.relative_to(out)}" for label, path in builds.items())])


def print_estimates(roles: list[Json]) -> None:
    """Leave out roles that use their whole budget and spill, since their need is unknown."""
    known = [role for role in roles if role["registers_used"]]
    known = [r for r in known if not r["spill_bytes"] or r["registers_used"] <= r["budget"] - 8]
    for title, is_large in (("roles under 64 registers", False), ("larger roles", True)):
        errors = [
            role["estimate"] - role["registers_used"]
            for role in known
            if role["estimate"] and (role["registers_used"] >= 64) == is_large
        ]
        if errors:
            print(
                f"estimate less registers used, {len(errors)} {title}: {min(errors):+} to "
                f"{max(errors):+}, and {statistics.median(map(abs, errors)):g} off at the median"
            )


def survey(cache: str, out: Path, scratch: Path) -> bool:
    timed = re.findall(r'^KERNEL\("(.+?)"', (INPUTS / "catalogue.inc").read_text(), re.M)
    row = "{:30}{:>28}{:>8}{:>28}{:>8}{:>6}  {}".format
    print(row("kernel", "authors", "spills", "tuned", "spills", "runs", "estimate:used"))
    lines, roles, is_good = [], [], True
    for name in timed + UNTIMED:
        ptx = scratch / f"{name}.ptx"
        compile_it = [sys.executable, str(INPUTS / "kernels.py"), cache, f"cutlass-{name}.ptx"]
        subprocess.run([*compile_it, str(ptx)], check=True)
        stock = regpool("check", ptx, "--allow", "spills")
        split = regpool("tune", ptx, "--runs", "1", "-o", "/dev/null")["tuning"]["original"]
        wiped = set_counts(ptx, scratch / "wiped.ptx", 24, 256)
        tuned = regpool("tune", wiped, "-o", out / f"{name}.cubin")
        needs = " ".join(f"{role['estimate']}:{role['registers_used']}" for role in stock["roles"])
        chosen, runs = tuned["tuning"]["chosen"], tuned["tuning"]["ptxas_runs"]
        print(row(name, split, stock["spill_bytes"], chosen, tuned["spill_bytes"], runs, needs))
        sys.stdout.flush()
        is_good &= tuned["spill_bytes"] <= stock["spill_bytes"]
        roles += stock["roles"]
        if name in timed:
            lines.append(list_builds(name, ptx, split, out))
    print_estimates(roles)
    (out / "list").write_text("".join(f"{line}\n" for line in lines))
    return is_good


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    out = Path(sys.argv[2]).resolve()
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        if not survey(sys.argv[1], out, Path(scratch)):
            sys.exit("a tuned kernel spills more than its authors' does")


if __name__ == "__main__":
    main()

# RUN: %python %s %llvm_major
import os
import shlex
import sys
from pathlib import Path

from installed import BUILD, INPUTS, SAMPLES, build, configure, install, run

prefix, major = install("moved"), sys.argv[1]
ptx = (SAMPLES / "dropped.ptx").read_text()
for path in [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]:
    for place in BUILD, INPUTS.parents[2], prefix.with_name("first"):
        assert str(place) not in path.read_text(), path

assert "no regpool::plugin7" in configure("library", prefix, "-DCOMPONENTS=plugin7", fails=True)
configure("library", prefix, f"-DCOMPONENTS=tool;ptxas;plugin{major};llvm{major}")
build("all")
tool, wrapper, plugin, archive = Path("build/files").read_text().split(";")
assert "regpool_run_on_module" in run("nm", archive)

compiler = [os.environ["CC"], *shlex.split(os.environ["CFLAGS"]), "library/main.c", "-o"]
search = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
flags = shlex.split(run("pkg-config", "--cflags", "--libs", "regpool", **search))
run(*compiler, "shared", *flags, f"-Wl,-rpath,{prefix}/lib")
flags = run("pkg-config", "--cflags", "--libs", "--static", "regpool", **search)
run(*compiler, "static", *shlex.split(flags.replace("-lregpool", "-l:libregpool.a")))

for command in (
    ["build/with-regpool", ptx],
    ["build/with-static", ptx],
    ["./shared", ptx],
    ["./static", ptx],
    [wrapper, "-arch=sm_90a", SAMPLES / "dropped.ptx"],
    [tool, "fix", SAMPLES / "dropped.ll", "-o", "out.cubin"],
    ["opt", "-load-pass-plugin", plugin, "-passes=regpool", SAMPLES / "dropped.ll", "-o", "out.bc"],
):
    assert "[added-bounds]" in run(*command), command

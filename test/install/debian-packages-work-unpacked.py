# RUN: %python %s
import os
import re
from pathlib import Path

from installed import BUILD, SAMPLES, leave_checkout, run


def unpack(name):
    """Unpack a package as dpkg would, under ./root, and return its control fields."""
    [package] = Path("packages").resolve().glob(f"{name}_*.deb")
    os.mkdir(name)
    run("cmake", "-E", "chdir", name, "cmake", "-E", "tar", "xf", package)
    run("tar", "xf", f"{name}/control.tar.gz", "-C", name)
    run("tar", "xf", f"{name}/data.tar.gz", "-C", "root")
    return dict(re.findall(r"^(\S+): (.*)", Path(name, "control").read_text(), re.MULTILINE))


leave_checkout()
os.mkdir("root")
run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd() / "packages")
tool = "root/usr/bin/regpool"

control = unpack("regpool")
assert "libc6" in control["Depends"] and "llvm" not in control["Depends"], control
assert run(tool, "--version") == f"regpool {control['Version']}\n"
assert "[added-bounds]" in run(tool, "wrap", "--", "ptxas", "-arch=sm_90a", SAMPLES / "dropped.ptx")
assert "which is missing" in run(tool, "check", SAMPLES / "dropped.ll", fails=True)
for path in (
    "include/regpool/setmaxnreg.cuh",
    "lib/cmake/regpool/regpool-config.cmake",
    "lib/libregpool.so",
    "share/man/man1/regpool.1",
):
    assert Path("root/usr", path).exists(), path

assert f"regpool (= {control['Version']})" in unpack("regpool-llvm")["Depends"]
assert "[added-bounds]" in run(tool, "fix", SAMPLES / "dropped.ll", "-o", "out.ll")

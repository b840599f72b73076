"""Gives a test a directory outside the checkout, and an installation that has been moved there."""

import atexit
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

INPUTS = Path(__file__).resolve().parent
SAMPLES = INPUTS.parents[1] / "tool/Inputs"
BUILD = Path(os.environ["BUILD_DIR"])


def run(*command, fails=False, **environment):
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, **environment},
    )
    assert bool(done.returncode) == fails, f"{shlex.join(words)}\n{done.stdout}"
    return done.stdout


def leave_checkout():
    home = tempfile.mkdtemp(prefix="regpool-install-")
    atexit.register(shutil.rmtree, home)
    os.chdir(home)
    os.environ["PATH"] = os.environ["PATH"].replace(f"{BUILD}/bin{os.pathsep}", "")


def install(name="moved prefix"):
    leave_checkout()
    run("cmake", "--install", BUILD, "--prefix", Path.cwd() / "first")
    return Path("first").rename(name).resolve()


def configure(project, prefix, *options, fails=False):
    if not Path(project).exists():
        shutil.copytree(INPUTS / project, project)
    paths = ["-S", project, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"]
    return run("cmake", *paths, *options, fails=fails)


def build(target, fails=False):
    return run("cmake", "--build", "build", "--target", target, fails=fails)


def requests(binary):
    """Return the number of requests in the machine code for each target."""
    parts = run("cuobjdump", "-sass", binary).split("code for ")[1:]
    return {part.split()[0]: part.count("USETMAXREG") for part in parts}

"""python -m regpool run: a script with the hooks on, and a summary at its end."""

import argparse
import atexit
import os
import runpy
import sys
import traceback

from regpool import _hook
from regpool._calls import check
from regpool._imports import Watcher
from regpool._results import RegpoolError, Report
from regpool._summary import summarise


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m regpool run",
        description="Run a script, and check each kernel that CuTe DSL, Triton or TileLang "
        "compiles for it. Options come from REGPOOL_OPTIONS.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--mode",
        choices=_hook.MODES,
        default="warn",
        help="warn of faults (the default), raise for them, or repair them",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT names a module")
    parser.add_argument("command", metavar="SCRIPT", nargs=argparse.PARSER, help="and arguments")
    parsed = parser.parse_args(arguments)
    if parsed.command[0] == "--" and len(parsed.command) > 1:
        del parsed.command[0]
    if not parsed.is_module and not os.path.exists(parsed.command[0]):
        parser.error(f"{parsed.command[0]}: no such file")
    try:
        check(_hook.EMPTY_PTX, ptxas=False)
    except RegpoolError as error:
        parser.error(str(error))
    return parsed


def _execute(script: str, is_module: bool) -> object:
    """Returns what Python would exit with, had it run the script itself."""
    own_entry = 0 if getattr(sys.flags, "safe_path", False) or sys.flags.isolated else 1
    try:
        if is_module:
            sys.path[:own_entry] = [os.getcwd()]
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            sys.path[:own_entry] = [os.path.dirname(os.path.realpath(script))]
            runpy.run_path(script, run_name="__main__")
    except SystemExit as leaving:
        return leaving.code
    except Exception as error:
        frames = error.__traceback__
        for frame, _ in traceback.walk_tb(frames):
            if frames and frame.f_globals.get("__name__") in (__name__, "runpy"):
                frames = frames.tb_next
            else:
                break
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def main(arguments: list[str]) -> object:
    parsed = _parse(arguments)
    sightings: list[_hook.Sighting] = []
    watcher, process = Watcher(parsed.mode), os.getpid()

    @atexit.register
    def print_summary() -> None:
        if os.getpid() == process:
            print(*summarise(sightings, watcher.refusals), sep="\n", file=sys.stderr)

    _hook.observers.append(sightings.append)
    watcher.start()
    sys.argv = parsed.command
    status = _execute(parsed.command[0], parsed.is_module)
    # An autotuner swallows the exceptions of the kernels that it tries.
    raised = Report(tuple(each.kernel for each in sightings if each.hook in watcher.hooks)).errors
    return status or int(bool(raised) and parsed.mode != "warn")

"""`pytest --regpool` fails each test that compiles a kernel with an error or with lost requests.

pytest loads this in every run, and it does nothing without the option.
"""

import importlib
from collections.abc import Generator
from typing import Any

from regpool import _hook
from regpool._calls import check
from regpool._imports import Watcher
from regpool._results import RegpoolError
from regpool._summary import summarise

pytest = importlib.import_module("pytest")


def pytest_addoption(parser: Any) -> None:
    parser.addoption(
        "--regpool",
        action="store_true",
        help="fail a test whose GPU kernel loses its setmaxnreg requests, or would hang",
    )


def pytest_configure(config: Any) -> None:
    if not config.getoption("regpool"):
        return
    try:
        check(_hook.EMPTY_PTX, ptxas=False)
    except RegpoolError as error:
        raise pytest.UsageError(f"--regpool: {error}") from None
    config.pluginmanager.register(_Checker(), "regpool-checker")


class _Checker:
    def __init__(self) -> None:
        self._sightings: list[_hook.Sighting] = []
        self._faults: list[str] = []
        self._watcher = Watcher("error")
        _hook.observers.append(self._observe)
        self._watcher.start()

    def _observe(self, sighting: _hook.Sighting) -> None:
        self._sightings.append(sighting)
        # A test that enables a hook of its own has chosen how to take its faults.
        if sighting.hook in self._watcher.hooks:
            findings = sighting.kernel.findings
            self._faults += [
                str(f) for f in findings if f.severity == "error" or f.code == "dropped"
            ]

    def pytest_runtest_logstart(self) -> None:
        self._faults.clear()

    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        """The hook's exception has failed the test already, unless something swallowed it."""
        report = (yield).get_result()
        if self._faults and report.passed:
            report.outcome, report.longrepr = "failed", "\n".join(self._faults)
        self._faults.clear()

    pytest.hookimpl(hookwrapper=True)(pytest_runtest_makereport)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        # Under pytest-xdist the kernels are compiled in other processes.
        if self._sightings or not terminalreporter.config.pluginmanager.has_plugin("dsession"):
            for line in summarise(self._sightings, self._watcher.refusals):
                terminalreporter.write_line(line)

    def pytest_unconfigure(self) -> None:
        self._watcher.stop()
        _hook.observers.remove(self._observe)

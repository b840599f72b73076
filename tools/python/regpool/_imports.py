"""Enables each language's hook at the moment that a program imports the language."""

import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from regpool import cute, tilelang, triton
from regpool._announce import warn
from regpool._hook import Hook, Mode
from regpool._results import Message, RegpoolError

# `cutlass` alone is also the name of an older package, which has no `cute`.
_LANGUAGES: dict[str, tuple[str, Callable[..., Hook]]] = {
    "cutlass": ("cutlass.cute", cute.enable),
    "tilelang": ("tilelang.jit", tilelang.enable),
    "triton": ("triton.compiler", triton.enable),
}


class Watcher(importlib.abc.MetaPathFinder):
    """`refusals` says why a language that was imported has no hook."""

    def __init__(self, mode: Mode) -> None:
        self.hooks: list[Hook] = []
        self.refusals: list[str] = []
        self._mode = mode
        self._awaited = set(_LANGUAGES)

    def start(self) -> None:
        for name in self._awaited & sys.modules.keys():
            self._enable(name)
        sys.meta_path.insert(0, self)

    def stop(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        for hook in self.hooks:
            hook.disable()

    def _enable(self, name: str) -> None:
        self._awaited.discard(name)
        part, enable = _LANGUAGES[name]
        if not hasattr(sys.modules[name], "__path__") or not importlib.util.find_spec(part):
            return
        try:
            self.hooks.append(enable(self._mode))
        except RegpoolError as error:
            # The program may never use it: PyTorch imports whichever Triton it finds.
            self.refusals.append(f"kernels from '{name}' are not checked: {error}")
            warn(Message("unverified", "warning", self.refusals[-1]))

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._awaited:
            return None
        others = (each for each in sys.meta_path if not isinstance(each, Watcher))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if not spec or not spec.loader or not spec.origin:
            return spec
        execute = spec.loader.exec_module

        def execute_and_enable(module: ModuleType) -> None:
            execute(module)
            # A loader may serve many modules.
            if module.__name__ == name and name in self._awaited:
                self._enable(name)

        spec.loader.exec_module = execute_and_enable  # type: ignore[method-assign]
        return spec

"""What the languages' hooks share: their modes, their lifetime, and patches that can be undone."""

import contextvars
import functools
import hashlib
import importlib
import inspect
import itertools
import os
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from regpool import _library
from regpool._announce import announce, users_line
from regpool._results import Kernel, RegpoolError, Report

Mode = Literal["warn", "error", "fix"]
MODES: tuple[Mode, ...] = get_args(Mode)

EMPTY_PTX = b".version 8.0\n.target sm_90a\n.address_size 64\n"
_serials = itertools.count()
_held: contextvars.ContextVar[list[Report] | None] = contextvars.ContextVar("held", default=None)


class Sighting(NamedTuple):
    """A kernel that a hook checked, and the line of the user's that had it compiled."""

    hook: "Hook"
    place: str
    kernel: Kernel


observers: list[Callable[[Sighting], None]] = []


@functools.cache
def _salt(*settings: str | None) -> str:
    digest = hashlib.sha256(_library.library_path().read_bytes() + repr(settings).encode())
    return "regpool-" + digest.hexdigest()[:32]


class Hook:
    """What `enable` returns. It holds in all threads, until `disable` or the end of its `with`.

    `kernels` lists what it has checked. Of several hooks on one language, the latest applies.
    """

    def __init__(self, language: "Language", mode: Mode, options: Mapping[str, object]) -> None:
        if mode not in MODES:
            raise ValueError(f"mode must be 'warn', 'error' or 'fix', not {mode!r}")
        self.language = language
        self.mode = mode
        self.options = _library.spell_options(options)
        self.kernels: list[Kernel] = []
        self.serial = next(_serials)
        self.replayed: set[object] = set()
        # A bad option should fail here, and not in the midst of a compiler.
        _library.on_ptx("check_ptx", "<options>", EMPTY_PTX, self.options, _library.NO_PTXAS)

    def salt(self) -> str:
        """For a language's cache keys: all that a kernel's report and repair depend on."""
        return _salt(self.mode, self.options, os.environ.get("REGPOOL_OPTIONS"))

    def deliver(self, report: Report) -> None:
        """Warn of what the report holds, or raise if it has an error."""
        if (held := _held.get()) is not None:
            held.append(report)
            if not report.ok:
                raise RegpoolError("regpool has refused the kernel")
            return
        self.kernels += report.kernels
        for observer, kernel in itertools.product(observers, report.kernels):
            observer(Sighting(self, users_line(), kernel))
        announce(report, self.options)

    @property
    def is_holding_back(self) -> bool:
        return _held.get() is not None

    def holding_back(self, compile_kernels: Callable[[], Any]) -> Any:
        """Deliver reports only once a compiler has finished. Within, it may capture standard
        error, or turn an exception into one of its own."""
        held: list[Report] = []
        token = _held.set(held)
        result = failure = None
        try:
            result = compile_kernels()
        except Exception as error:
            failure = error
        finally:
            _held.reset(token)
        for report in held:
            self.deliver(report)
        if failure:
            raise failure
        return result

    def disable(self) -> None:
        self.language.remove(self)

    def __enter__(self) -> "Hook":
        return self

    def __exit__(self, *_: object) -> None:
        self.disable()

    def __repr__(self) -> str:
        return f"<regpool's hook on {self.language.title}, mode={self.mode!r}>"


class Language:
    """One kernel language. It is patched for as long as it has a hook."""

    def __init__(
        self,
        title: str,
        module: str,
        releases: tuple[str, str],
        install: Callable[[], None],
        forget: Callable[[], None] = lambda: None,
    ) -> None:
        """`releases` are the first that is supported and the first that is not. `forget` empties
        those caches in memory whose keys cannot be salted."""
        self.title = title
        self._module = module
        self._releases = releases
        self._install = install
        self._forget = forget
        self._hooks: list[Hook] = []
        self._patches: list[tuple[Any, str, Any, Any]] = []
        self._lock = threading.RLock()

    @property
    def hook(self) -> Hook | None:
        return next(iter(self._hooks[-1:]), None)

    def release(self) -> tuple[int, ...]:
        return _numbers(importlib.import_module(self._module).__version__)

    def _demand_supported_release(self) -> None:
        try:
            release = self.release()
        except (ImportError, AttributeError) as error:
            raise RegpoolError(f"cannot import {self.title}: {error}") from error
        first, beyond = self._releases
        if not _numbers(first) <= release < _numbers(beyond):
            raise RegpoolError(
                f"regpool supports {self.title} from {first} and before {beyond}, "
                f"and this is {'.'.join(map(str, release))}"
            )

    def add(self, mode: Mode, options: Mapping[str, object]) -> Hook:
        hook = Hook(self, mode, options)
        # Outside the lock: importing the language may add a hook, under `python -m regpool run`.
        self._demand_supported_release()
        with self._lock:
            if not self._hooks:
                try:
                    self._install()
                except (ImportError, AttributeError) as error:
                    self._unpatch()
                    raise RegpoolError(
                        f"this release of {self.title} lacks a part that regpool hooks: {error}"
                    ) from error
            self._hooks.append(hook)
            self._forget()
        return hook

    def remove(self, hook: Hook | None = None) -> None:
        """With no hook named, all of them."""
        with self._lock:
            if self._hooks:
                self._hooks = [each for each in self._hooks if hook not in (None, each)]
                self._forget()
            if not self._hooks:
                self._unpatch()

    def replace(self, owner: Any, name: str, value: Any) -> None:
        original = inspect.getattr_static(owner, name)
        setattr(owner, name, value)
        self._patches.append((owner, name, original, value))

    def wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        """Send a function's calls to `wrapper(hook, function, *arguments)`."""
        stored = inspect.getattr_static(owner, name)
        is_described = isinstance(stored, (staticmethod, classmethod))
        original = stored.__func__ if is_described else stored

        @functools.wraps(original)
        def patched(*arguments: Any, **keywords: Any) -> Any:
            if hook := self.hook:
                return wrapper(hook, original, *arguments, **keywords)
            return original(*arguments, **keywords)

        self.replace(owner, name, type(stored)(patched) if is_described else patched)

    def _unpatch(self) -> None:
        # A patch that someone has since built on stays, and does nothing without a hook.
        while self._patches:
            owner, name, original, value = self._patches.pop()
            if vars(owner).get(name) is value:
                setattr(owner, name, original)


def _numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", release)[:3]))


def salted(hook: Hook, make_key: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """A wrapper for a function that returns a cache's key as text, or None for no caching."""
    key = make_key(*arguments, **keywords)
    return key and hashlib.sha256(f"{key}{hook.salt()}".encode()).hexdigest()

"""Check, and in `fix` mode repair, each kernel that Triton compiles for an NVIDIA GPU.

Triton's stages hook lets the PTX stage assemble and review its result. The report is stored in the
kernel's metadata, and Triton's compilation listener delivers it, for cached kernels too.
"""

import importlib
from typing import Any

from regpool._hook import Hook, Language, Mode, salted
from regpool._results import RegpoolError, read_report, write_report
from regpool._review import Build, Verdict, review, unchecked

__all__ = ["disable", "enable"]

_REPORT = "regpool"


def enable(mode: Mode = "warn", **options: object) -> Hook:
    """Check each kernel that Triton compiles from now on, or within a `with`.

    "warn" changes nothing, and raises only for a kernel that would hang or fault. "error" raises
    for any error. "fix" repairs, with a warning for each edit. The options are the tool's.
    """
    return _LANGUAGE.add(mode, options)


def disable() -> None:
    """End every `enable`."""
    _LANGUAGE.remove()


class _LastStages:
    """Triton's last two stages, for one compilation."""

    def __init__(self, hook: Hook, backend: Any, stages: dict[str, Any]) -> None:
        self._hook = hook
        self._arch = backend.target.arch
        self._make_ptx, self._make_cubin = stages["ptx"], stages["cubin"]
        self._verdict: Verdict | None = None

    def _find_ptxas(self, _: str) -> str:
        backend = importlib.import_module("triton.backends.nvidia.compiler")
        return str(backend.get_ptxas(self._arch).path)

    def _review(self, ptx: str, metadata: dict[str, Any]) -> Verdict:
        refusal = importlib.import_module("triton.runtime.errors").PTXASError

        def assemble(text: str) -> bytes:
            try:
                return bytes(self._make_cubin(text, metadata))
            except refusal as error:
                raise RegpoolError(str(error)) from error

        cubin = failure = None
        try:
            cubin = self._make_cubin(ptx, metadata)
        except refusal as error:
            failure = error
        name = metadata.get("name", "a Triton kernel")
        verdict = review(self._hook, Build(name, ptx, cubin, assemble, self._find_ptxas))
        if not verdict.report.ok or not verdict.cubin:
            self._hook.deliver(verdict.report)
        if failure and not verdict.cubin:
            raise failure
        metadata[_REPORT] = write_report(verdict.report)
        return verdict

    def ptx(self, source: Any, metadata: dict[str, Any]) -> str:
        self._verdict = self._review(self._make_ptx(source, metadata), metadata)
        return self._verdict.ptx

    def cubin(self, ptx: str, metadata: dict[str, Any]) -> bytes | None:
        # The user may have overridden the PTX, or started from it.
        if not self._verdict or self._verdict.ptx != ptx:
            self._verdict = self._review(ptx, metadata)
        return self._verdict.cubin


def _stages_hook(earlier: Any) -> Any:
    def inspect_stages(*arguments: Any) -> Any:
        result = earlier(*arguments) if earlier else None
        hook = _LANGUAGE.hook
        if not arguments:
            # From 3.7 Triton asks, at each launch, for its keys on disk and in memory.
            on_disk, in_memory = result or ("", "")
            if not hook:
                return on_disk, in_memory
            return on_disk + hook.salt(), f"{in_memory}regpool{hook.serial}"
        backend, stages, *_ = arguments
        if hook and backend.target.backend == "cuda":
            last = _LastStages(hook, backend, stages)
            stages["ptx"], stages["cubin"] = last.ptx, last.cubin
        return result

    return inspect_stages


def _listener(earlier: Any) -> Any:
    def listen(**event: Any) -> None:
        hook, metadata = _LANGUAGE.hook, event["metadata"]
        if hook and _REPORT in metadata:
            hook.deliver(read_report(metadata[_REPORT]))
        elif hook and metadata["target"].backend == "cuda":
            cause = "another add_stages_inspection_hook has replaced regpool's; enable regpool last"
            hook.deliver(unchecked(hook, metadata["name"], cause))
        if earlier:
            earlier(**event)

    return listen


def _key_in_memory(hook: Hook, make_key: Any, *arguments: Any) -> str:
    return f"{make_key(*arguments)}regpool{hook.serial}"


def _install() -> None:
    knobs = importlib.import_module("triton.knobs")
    stages_hook = _stages_hook(knobs.runtime.add_stages_inspection_hook)
    _LANGUAGE.replace(knobs.runtime, "add_stages_inspection_hook", stages_hook)
    _LANGUAGE.replace(knobs.compilation, "listener", _listener(knobs.compilation.listener))
    if _LANGUAGE.release() < (3, 7):
        jit = importlib.import_module("triton.runtime.jit")
        _LANGUAGE.wrap(jit, "compute_cache_key", _key_in_memory)
        _LANGUAGE.wrap(importlib.import_module("triton.compiler.compiler"), "get_cache_key", salted)


_LANGUAGE = Language("Triton", "triton", ("3.6", "4"), _install)

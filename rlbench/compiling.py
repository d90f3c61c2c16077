"""Compiling plain functions with numba, with a disk cache that cannot go stale.

Numba's own cache misses edits to helpers in other files, so ours is keyed on every source file
that compiled code can come from, and on the processor. Damaged machine code can crash Python, so
each entry has a checksum.
"""

import contextlib
import functools
import inspect
import logging
import operator
import os
import shutil
import sys
import tempfile
import threading
import types
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import llvmlite.binding as llvm
import numba
import numpy as np
import platformdirs
from numba.core import config
from numba.extending import overload, overload_method

from rlbench.sources import digest, fingerprint

COMPILED_SOURCES = fingerprint(
    "compiling.py",
    "envs/dynamics.py",
    *(f"{part}/**/*.py" for part in ("algorithms", "engine", "exact", "families")),
)
KEPT_CACHES = 20
IS_COMPILING = not config.DISABLE_JIT
INLINED = {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
}
_OPERATORS = {"__getitem__": operator.getitem, "__setitem__": operator.setitem}
_CHECKSUM = "checksum"

if TYPE_CHECKING:  # mypy would take x[i] for a field of the tuple

    class Fields:
        """The base of a named tuple that has its own indexing."""

        def __init__(self, *fields: Any) -> None: ...
else:
    Fields = NamedTuple

log = logging.getLogger(__name__)
_compile_lock = threading.RLock()
_dispatchers: list[Any] = []  # they own constants that machine code from the cache points to
_methods: dict[str, dict[type, Callable[..., Any]]] = {}


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Let compiled code call `function`, which stays a plain function for Python."""
    overload(function, jit_options=INLINED, strict=False)(lambda *args, **kwargs: function)
    return function


def making_arrays[F: Callable[..., Any]](method: F) -> F:
    """Marks a method that allocates or returns one. The others compile without reference counts,
    which shortens a first run by a sixth.
    """
    vars(method)["makes_arrays"] = True
    return method


def inlined_methods[T: type](cls: T) -> T:
    """Let compiled code call the methods of a NamedTuple class, which Python can still call.

    Methods of one name must have the same parameters in every class.
    """
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and (name in _OPERATORS or not name.startswith("_")):
            if name not in _methods:
                _register_method(name, method)
            _methods[name][cls] = method
            if len({each.__code__.co_argcount for each in _methods[name].values()}) > 1:
                raise TypeError(f"{cls.__name__}.{name} needs other parameters, or another name")
    return cls


def _register_method(name: str, example: Callable[..., Any]) -> None:
    by_class = _methods[name] = {}
    options = INLINED | {"_nrt": hasattr(example, "makes_arrays")}

    @functools.wraps(example)  # numba lowers a call by this signature
    def choose(self: Any, *args: Any, **kwargs: Any) -> Callable[..., Any] | None:
        return by_class.get(getattr(self, "instance_class", tuple))

    if name in _OPERATORS:
        overload(_OPERATORS[name], jit_options=options, strict=False)(choose)
        return
    # On BaseTuple, which numba consults after the fields, so that no field is hidden.
    overload_method(numba.types.BaseTuple, name, jit_options=options, strict=False)(choose)


@functools.cache
def _announce(name: str, is_cached: bool) -> None:
    log.warning(
        "Compiling %s%s.", name, "; later runs start at once" * is_cached
    )  # in notebooks too


class Kernel[**P, R]:
    """A function that Python calls and that runs compiled, without the GIL.

    `identity` tells apart closures of one function. Numba `options` apply to the function and to
    what it inlines.
    """

    def __init__(
        self, function: Callable[P, R], identity: str = "", is_cached: bool = True, **options: Any
    ) -> None:
        self.function, self._is_cached = function, is_cached
        self._identity = identity
        self._options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        self._by_signature: dict[tuple[Any, ...], Callable[P, R]] = {}
        self._by_outline: dict[Hashable, Callable[P, R]] = {}

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.specialised(*args)(*args, **kwargs)

    def specialised(self, *args: Any) -> Callable[P, R]:
        """The machine code for arguments of these types. Keep it to skip the look-up."""
        if not IS_COMPILING:
            return self.function
        outline = _outline(args)
        if outline not in self._by_outline:
            signature = tuple(numba.typeof(arg) for arg in args)
            with _compile_lock:
                if signature not in self._by_signature:
                    self._by_signature[signature] = self._compile(signature)
            self._by_outline[outline] = self._by_signature[signature]
        return self._by_outline[outline]

    def _compile(self, signature: tuple[Any, ...]) -> Callable[P, R]:
        # One cache file for each signature: processes that share numba's index of several
        # signatures can overwrite each other's entries.
        source = cast(types.FunctionType, self.function)
        renamed = types.FunctionType(
            source.__code__, source.__globals__, None, source.__defaults__, source.__closure__
        )
        key = digest(self._identity, str(signature), str(self._options), _machine())
        renamed.__qualname__ = f"{source.__name__}_{key}"
        dispatcher = numba.njit(**self._options)(renamed)
        _dispatchers.append(dispatcher)
        root = _cache_folder() if self._is_cached else None
        entry = root / renamed.__qualname__ if root else None
        if not (entry and _is_sound(entry)):
            name = self._identity.partition(" (version")[0] or "the measurements"
            _announce(name, entry is not None)
        if entry:
            usual, config.CACHE_DIR = config.CACHE_DIR, str(entry)
            try:
                dispatcher.enable_caching()
            finally:
                config.CACHE_DIR = usual
        with contextlib.suppress(OSError):  # a full disk: the code is compiled, but not cached
            dispatcher.compile(signature)
            if entry and dispatcher.stats.cache_misses:
                (entry / _CHECKSUM).write_bytes(_checksum(entry))
        return cast(Callable[P, R], dispatcher.compile(signature))


@functools.cache
def _machine() -> str:
    """All else that machine code depends on. Unlike nodes may share one home folder."""
    processor: tuple[Any, ...] = config.CPU_NAME or llvm.get_host_cpu_name(), config.CPU_FEATURES
    with contextlib.suppress(RuntimeError):  # LLVM cannot tell on every platform
        processor += (llvm.get_host_cpu_features().flatten(),)
    versions = sys.version, np.__version__, numba.__version__
    return str((processor, config.BOUNDSCHECK, int(config.OPT), versions))


def _checksum(entry: Path) -> bytes:
    return digest(*(file.read_bytes() for file in sorted(entry.glob("*/*.nb[ci]")))).encode()


def _is_sound(entry: Path) -> bool:
    """Deletes an entry that is not."""
    with contextlib.suppress(OSError):
        if (entry / _CHECKSUM).read_bytes() == _checksum(entry):
            return True
    shutil.rmtree(entry, ignore_errors=True)
    return False


def _outline(value: Any) -> Hashable:
    """Tells apart whatever numba gives different types, in a tenth of the time."""
    if type(value) is np.ndarray:
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_outline, value)
    if type(value) is float or (type(value) is int and abs(value) < 2**63):
        return type(value).__name__
    outline: Hashable = value.dtype if isinstance(value, np.record) else numba.typeof(value)
    return outline


def _cache_folder() -> Path | None:
    """A writable folder for this version of the sources, or None to compile in memory."""
    root = Path(os.environ.get("RLBENCH_CACHE") or platformdirs.user_cache_dir("rlbench"))
    folder = root / f"compiled-{COMPILED_SOURCES}"
    try:
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        os.utime(folder)
    except OSError:
        return None
    if is_new:
        with contextlib.suppress(OSError):
            by_age = sorted(root.glob("compiled-*"), key=lambda old: old.stat().st_mtime)
            for old in by_age[:-KEPT_CACHES]:
                shutil.rmtree(old)
    return folder

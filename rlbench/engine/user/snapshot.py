"""A function frozen together with everything of the user's that it reaches.

A snapshot needs none of their files, so it can go to any worker. Its hash changes with any code or
value that the function uses. Each copy starts from the same global variables, so that nothing
carries over from one run to the next.
"""

import dis
import functools
import importlib.util
import io
import marshal
import pickle
import random
import sys
import uuid
from annotationlib import ForwardRef
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from numba.extending import is_jitted

from rlbench.algorithms import approximation, schedules
from rlbench.engine.generators import global_generators, is_generator, reseed, seeded_imports
from rlbench.engine.locations import Sources, file_of, is_own_file, lines_of, own_modules, place
from rlbench.errors import InputError
from rlbench.sources import digest

# The compile cache is keyed on the versions of these.
_VERSIONED = {"rlbench", "numpy", "numba", "cloudpickle", *sys.stdlib_module_names}
# Compiled code chooses these modules' functions by type, which it could not do for a copy.
_BY_TYPE = (schedules.__name__, approximation.__name__)

StandIns = Mapping[Any, Any]  # rlbench's helpers, and what a copy calls in place of each


@dataclass(frozen=True)
class Snapshot:
    payload: bytes = field(compare=False, repr=False)
    hash: str
    # The hash, unless it uses a library: numba would freeze values there that the hash cannot see.
    compile_key: str
    sources: Sources
    names: frozenset[str]  # the globals and attributes that its code mentions
    attributes: frozenset[str]  # those alone, with () if called, and rlbench's helpers that it uses
    constants: frozenset[str | float]  # the text and numbers in its code
    reaches_rlbench: bool  # or else a name such as `step_size` is the user's own
    imports: tuple[str, ...]  # the libraries that it imports only as it runs

    def __hash__(self) -> int:
        return hash(self.hash)

    def copy(self) -> tuple[Callable[..., Any], list[FunctionType]]:
        """The function, and all the plain functions of the user's that it may call."""
        reader = pickle.Unpickler(io.BytesIO(self.payload))
        return reader.load(), reader.load()


def take_snapshot(
    function: Callable[..., Any], files: Iterable[str] = (), stand_ins: StandIns | None = None
) -> Snapshot:
    """Any edit to `files` changes the hash, whether or not the function can tell."""
    try:
        payload, writer = _pickled(function, stand_ins or {})
        contents = digest_of(function, stand_ins)
    except (pickle.PicklingError, TypeError, NotImplementedError) as error:
        raise InputError(f"each run needs a copy of the globals that it uses: {error}.") from None
    codes = [code for each in writer.functions for code in _within(each.__code__)]
    reached = {code.co_filename for code in codes} - writer.borrowed_files
    sources = {file: lines_of(file) for file in reached}
    imports = tuple(_late_imports(codes, sources))
    version = digest(contents, *("".join(lines_of(file)) for file in files))
    return Snapshot(
        payload,
        version,
        uuid.uuid4().hex if writer.uses_library else version,
        sources,
        frozenset(writer.helpers_used.union(*(code.co_names for code in codes))),
        frozenset(writer.helpers_used.union(_attributes(codes))),
        frozenset(c for code in codes for c in _constants(code)),
        writer.reaches_rlbench or any(name.startswith("rlbench") for name in imports),
        imports,
    )


def _pickled(function: Callable[..., Any], stand_ins: StandIns) -> tuple[bytes, _Pickler]:
    payload, modules = io.BytesIO(), own_modules()
    writer = _Pickler(payload, stand_ins)
    with _own_modules_by_value():
        writer.dump(function)
        writer.dump(writer.functions)
    if own_modules() != modules:  # a lazy import brought in one more, which must be copied too
        return _pickled(function, stand_ins)
    return payload.getvalue(), writer


def digest_of(value: Any, stand_ins: StandIns | None = None) -> str:
    """Changes with any code or data of the user's that it reaches."""
    canonical = io.BytesIO()
    with _own_modules_by_value():
        _CanonicalPickler(canonical, stand_ins or {}).dump(value)
    return digest(canonical.getvalue())


def _within(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of every function defined inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)


def _attributes(codes: list[CodeType]) -> Iterator[str]:
    for step in (step for code in codes for step in dis.get_instructions(code)):
        if step.opname == "LOAD_ATTR":
            yield step.argval + "()" * ("NULL|self" in step.argrepr)


def _constants(code: CodeType) -> Iterator[str | float]:
    yield from (each for each in code.co_consts if isinstance(each, str | int | float))
    yield from (s.argval for s in dis.get_instructions(code) if s.opname == "LOAD_SMALL_INT")


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [module for name, module in own_modules().items() if name not in already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _late_imports(codes: list[CodeType], sources: Sources) -> Iterator[str]:
    """Refuses a module of the user's, which would be missing from the snapshot."""
    for code in codes:
        for step in (step for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"):
            name = step.argval.partition(".")[0]
            spec = name and name != "__main__" and importlib.util.find_spec(name)
            if spec and is_own_file(spec.origin or "") and step.positions:
                where = place(code.co_filename, step.positions.lineno or 1, sources)
                raise InputError(f"{where}: import {name} outside the function.")
            yield step.argval


def _imported(name: LazyImportType) -> Any:
    try:
        with seeded_imports():
            return name.resolve()
    except Exception as error:
        raise InputError(f"a lazy import failed: {type(error).__name__}: {error}") from None


def _unannotated(function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    for name in ("__qualname__", "__module__", "__defaults__", "__kwdefaults__", "__dict__"):
        setattr(copy, name, getattr(function, name))
    return copy


def _new_generator(kind: type) -> Any:
    """One that follows the run's seed."""
    generator = np.random.default_rng(0) if kind is np.random.Generator else kind()
    reseed(generator, random.getrandbits(32))
    return generator


def _global_generator(index: int) -> Any:
    return global_generators()[index]


def _itself(value: Any) -> Any:
    return value


_CACHED = type(functools.cache(_itself))


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class _Reduced:
    """Loads as whatever these parts of a `__reduce__` make."""

    def __init__(self, *parts: Any) -> None:
        self._parts = parts

    def __reduce__(self) -> tuple[Any, ...]:
        return self._parts


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Each departure from plain cloudpickle says what would go wrong without it."""

    def __init__(self, file: io.BytesIO, stand_ins: StandIns) -> None:
        super().__init__(file)
        self._stand_ins = stand_ins
        self._helper_modules = {each.__module__ for each in stand_ins.values()}
        self.functions: list[FunctionType] = []
        self.borrowed_files: set[str] = set()
        self.helpers_used: set[str] = set()  # by their own names, whatever they were imported as
        self.uses_library = self.reaches_rlbench = False
        # `module.x` and the global x of that module's functions would be two variables.
        self._modules: dict[ModuleType, _Reduced] = {}
        for name, module in own_modules().items():
            empty = _Reduced(ModuleType, (name,), {"__package__": module.__package__})
            self._modules[module] = empty
            self.globals_ref[id(vars(module))] = _Reduced(vars, (empty,))
        self._own = {"__main__", *(module.__name__ for module in self._modules)}

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, LazyImportType):  # it cannot be pickled
            return _itself, (_imported(obj),)
        if isinstance(obj, ForwardRef):  # a dataclass field's would take its whole module along
            return str, (obj.__forward_arg__,)
        if isinstance(obj, ModuleType) or callable(obj):
            home = getattr(obj, "__name__" if isinstance(obj, ModuleType) else "__module__", None)
            self.reaches_rlbench |= str(home).partition(".")[0] == "rlbench" and home != __name__
            is_library = home in sys.modules and home not in self._own
            self.uses_library |= is_library and str(home).partition(".")[0] not in _VERSIONED
        if isinstance(obj, ModuleType) and obj in self._modules:
            variables = {name: v for name, v in vars(obj).items() if name != "__builtins__"}
            if not file_of(obj):  # a namespace package's repr would look for its parent
                variables |= {"__spec__": None, "__loader__": None}
            return _itself, (self._modules[obj],), variables
        if is_generator(obj):  # every seed would draw the same numbers
            if obj in global_generators():  # np.random.rand is a method of one
                return _global_generator, (global_generators().index(obj),)
            return _new_generator, (type(obj),)
        if isinstance(obj, CodeType):  # errors would not name their file
            return marshal.loads, (marshal.dumps(obj),)
        if is_jitted(obj):  # its indices would not be checked
            return _itself, (obj.py_func,)
        if isinstance(obj, _CACHED) and obj.__module__ in self._own:  # runs would share the cache
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, FunctionType):
            return self._reduce_function(obj)
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and reduced is not NotImplemented and len(reduced) > 2:
            # With its tracking id, a copy would overwrite the user's class and hide later edits.
            make, (*definition, _, extra), *state = reduced
            return make, (*definition, None, extra), *state
        return reduced

    def _reduce_function(self, function: FunctionType) -> Any:
        if function in self._stand_ins:
            return _itself, (self._stand_ins[function],)
        code, original = function.__code__, function
        if function.__module__ in (*self._helper_modules, approximation.__name__):
            self.helpers_used.add(function.__name__)
        home = str(function.__module__)
        if home.startswith("rlbench.algorithms.") and home not in _BY_TYPE:
            # A built-in rule's indices would not be checked. cloudpickle takes a copy whole.
            self.borrowed_files.add(code.co_filename)
            function = FunctionType(code, function.__globals__, None, function.__defaults__)
        try:
            reduced = super().reducer_override(function)
        except NameError:  # an annotation names what only a type checker imports
            reduced = super().reducer_override(_unannotated(function))
        if reduced is not NotImplemented:
            self.functions.append(original)
        return reduced


class _CanonicalPickler(_Pickler):
    """Gives the same bytes in every process, for hashing. They cannot be loaded.

    A hash of the source alone would miss the values of globals, which numba freezes in its cache.
    """

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, str):  # equal strings are sometimes one object, and sometimes two
            return obj.encode(errors="surrogatepass")
        if type(obj).__module__.startswith("_frozen_importlib"):  # how a module was found
            return type(obj).__name__
        if isinstance(obj, set | frozenset):
            return sorted(obj, key=repr)
        if isinstance(obj, CodeType):  # less its file name, which a notebook makes up
            counts = (obj.co_argcount, obj.co_kwonlyargcount, obj.co_flags)
            names = (obj.co_names, obj.co_varnames, obj.co_freevars)
            return obj.co_code, obj.co_exceptiontable, obj.co_consts, counts, names
        return None

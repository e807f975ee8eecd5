"""How kernels are compiled and cached.

Numba's own cache can be corrupted by two compilers at once and misses changes to functions called from
other files. So a kernel has fixed signatures, read from its annotations, and is compiled under a lock
into a folder named by every source it depends on.
"""

import fcntl
import functools
import hashlib
import importlib
import os
import pkgutil
import re
import shutil
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import caching
from numba.core.registry import cpu_target
from numpy.typing import NDArray

# A backend's working directory is the data directory; base backups skip names that begin so.
CACHE = Path(os.environ.get("PREFDB_KERNEL_CACHE", "pgsql_tmp_prefdb/kernels"))
_SOURCES = Path(__file__).parent

# One-dimensional and read-only, unless wrapped in Table or Out. Real is float32 and float64 in turn.
Bool = Annotated[NDArray[Any], types.boolean]
U8 = Annotated[NDArray[Any], types.uint8]
I32 = Annotated[NDArray[Any], types.int32]
U32 = Annotated[NDArray[Any], types.uint32]
I64 = Annotated[NDArray[Any], types.int64]
F32 = Annotated[NDArray[Any], types.float32]
F64 = Annotated[NDArray[Any], types.float64]
Real = Annotated[NDArray[Any], "real"]
_A = TypeVar("_A")
Table = Annotated[_A, "table"]
Out = Annotated[_A, "out"]
Single = Annotated[_A, "single"]  # a tuple whose Real arrays are float32 only

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_KERNELS: dict[str, "_Kernel"] = {}


def step(function: _Function) -> _Function:
    """Compile a function that only kernels call, and that may allocate arrays."""
    return cast(_Function, numba.njit(function, error_model="numpy", no_cpython_wrapper=True))


def leaf(function: _Function) -> _Function:
    """Like `step`, for a function that neither allocates nor returns arrays: it counts no references."""
    return cast(_Function, numba.njit(function, error_model="numpy", no_cpython_wrapper=True, _nrt=False))


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. It is loaded on first use."""
    _KERNELS[f"{function.__module__}.{function.__name__}"] = entry = _Kernel(function)
    return cast(_Function, entry)


def frozen(array: NDArray[Any], dtype: Any = None) -> NDArray[Any]:
    """A read-only view. Unlike a bare argument, an array inside a tuple must match its annotation exactly."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def uncompiled() -> list[str]:
    for module in pkgutil.walk_packages([str(_SOURCES)], f"{__package__}."):
        importlib.import_module(module.name)
    return [name for name, entry in _KERNELS.items() if not any(_folder(entry.function).glob("*.nbi"))]


def compile_kernel(name: str) -> None:
    importlib.import_module(name.rpartition(".")[0])
    _KERNELS[name].dispatcher  # noqa: B018 - computing it is the point


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *args: Any) -> Any:
        return self.dispatcher(*args)

    @functools.cached_property
    def dispatcher(self) -> Any:
        hints = typing.get_type_hints(self.function, include_extras=True)
        hints.pop("return", None)
        signatures = dict.fromkeys(
            tuple(_numba_type(hint, real) for hint in hints.values()) for real in (types.float32, types.float64)
        )
        build = functools.partial(numba.njit, list(signatures), error_model="numpy", no_cfunc_wrapper=True)
        folder = _folder(self.function)
        try:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with Path(f"{folder}.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                try:
                    return build(cache=True)(self.function)
                except numba.core.errors.NumbaError:
                    raise
                except Exception:  # a damaged cache file can fail in any way
                    shutil.rmtree(folder, ignore_errors=True)
                    return build(cache=True)(self.function)
        except OSError:  # an unwritable or full disk costs time, not answers
            return build()(self.function)


def _numba_type(hint: Any, real: types.Type) -> types.Type:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if getattr(hint, "__metadata__", None) == ("single",):
        return _numba_type(hint.__origin__, types.float32)
    if hasattr(hint, "_fields"):
        fields = typing.get_type_hints(hint, include_extras=True).values()
        return types.BaseTuple.from_types([_numba_type(field, real) for field in fields], hint)
    dtype, *marks = hint.__metadata__
    dtype = real if dtype == "real" else dtype
    return types.Array(dtype, 1 + marks.count("table"), "C", readonly="out" not in marks)


@functools.cache
def _digest(module: str) -> str:
    """Of a kernel module, those it imports, and the compiler and processor."""
    source = _SOURCES.joinpath(*module.split(".")).with_suffix(".py").read_text()
    imported = re.findall(rf"^from {__package__}\.([\w.]+) import", source, re.MULTILINE)
    compiler = (numba.__version__, sys.version, cpu_target.target_context.codegen().magic_tuple())
    return hashlib.sha256(repr((source, compiler, *map(_digest, imported))).encode()).hexdigest()[:16]


def _folder(function: Callable[..., Any]) -> Path:
    module = function.__module__.removeprefix(f"{__package__}.")
    return CACHE / f"{module}.{function.__name__}-{_digest(module)}"


class Locator(caching._CacheLocator):
    """Points Numba's cache at a kernel's folder, wherever the sources are installed."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._folder, self._py_file = _folder(function), file

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "Locator | None":
        return cls(py_func, py_file) if py_func.__module__.startswith(f"{__package__}.") else None

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return "0"


numba.config.CACHE_LOCATOR_CLASSES = os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = ",".join(
    [f"{__name__}.Locator", *(locator.__name__ for locator in caching.CacheImpl._locator_classes)]
)

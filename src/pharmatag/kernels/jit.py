"""Decorators that compile functions with numba, under one set of options."""

import ast
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numba.extending

from pharmatag.utils.hashing import hash_paths, hash_strings

# Allow fused multiply-adds but not reordered sums, so a result is independent of its batch index.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz"}}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call, and cache the machine code on disk."""
    # numba invalidates a cache entry only if the function's file changes, although it compiles
    # imported helpers and constants into the entry. It names the entry after `__qualname__`.
    function.__qualname__ += f"_{_hash_import_closure(function.__module__)[:8]}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no cache directory is writable, so each process compiles the function
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` into the kernels that call it, so that their loops can be vectorized."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Register `definition`, which emits LLVM instructions. Callers omit its first argument."""
    return numba.extending.intrinsic(definition)


@cache
def _hash_import_closure(module_name: str) -> str:
    """Return the hash of a module's source and of the pharmatag modules that it imports."""
    path = Path(str(sys.modules[module_name].__file__))
    imported_names = {
        name
        for statement in ast.parse(path.read_bytes()).body
        if isinstance(statement, ast.ImportFrom) and str(statement.module).startswith("pharmatag")
        for alias in statement.names
        for name in (str(statement.module), f"{statement.module}.{alias.name}")
        if name in sys.modules  # the second form is a module only if a submodule is imported
    }
    return hash_strings(hash_paths([path]), *map(_hash_import_closure, sorted(imported_names)))

"""Numba, with the options that every hot loop here wants."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])
_jit = partial(njit, fastmath=True, error_model="numpy", no_cfunc_wrapper=True)


def compiled(function: Function) -> Function:
    """Compiled on first use and cached on disk. It checks no index, and must not be given NaN."""
    try:
        return cast(Function, _jit(cache=True)(function))
    except RuntimeError:  # neither the install nor a home is writable, as under a service account
        return cast(Function, _jit()(function))


def inner(function: Function) -> Function:
    """For one that only compiled code calls, which then holds a copy of it."""
    return cast(Function, _jit(no_cpython_wrapper=True)(function))

"""Numba, with the options that every hot loop here wants."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, inline: str = "never") -> Function:
    """Compiled on first use and cached on disk. It checks no index, and must not be given NaN."""
    jit = partial(njit, fastmath=True, error_model="numpy", inline=inline)
    try:
        return cast(Function, jit(cache=True)(function))
    except RuntimeError:  # neither the install nor a home is writable, as under a service account
        return cast(Function, jit()(function))


def inlined(function: Function) -> Function:
    return compiled(function, "always")

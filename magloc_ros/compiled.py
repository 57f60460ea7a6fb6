"""Numba, with the options that every hot loop here wants."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, inline: str = "never") -> Function:
    """Compiled on first use and cached on disk. It checks no index, and must not be given NaN."""
    return cast(
        Function, njit(cache=True, fastmath=True, error_model="numpy", inline=inline)(function)
    )


def inlined(function: Function) -> Function:
    return compiled(function, "always")

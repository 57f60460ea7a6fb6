"""Settings of the steps and the heading."""

from __future__ import annotations

from dataclasses import dataclass

from magloc_ros.settings.definition import setting

HEADINGS = ("learned", "bilstm", "lstm", "quaternion", "compass")


@dataclass(frozen=True)
class MotionSettings:
    heading: str = setting("learned", "How the direction of travel is found.", choices=HEADINGS)

"""A surveyed building."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence

from magloc_ros.errors import MaglocError
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Start
from magloc_ros.settings.methods import FILTERS, METHODS, model_name
from magloc_ros.site.character import Gait, Texture
from magloc_ros.site.field_map import FieldMap


@dataclasses.dataclass(frozen=True)
class Site:
    floors: tuple[str, ...]
    wheeled: bool
    origin: tuple[float, float] | None  # longitude and latitude of (0, 0), if waypoints had them
    north: float  # magnetic north, counter-clockwise from the site's x axis
    gait: Gait
    texture: Texture
    offset_sigma_ut: float  # of the survey's magnetometers
    field: FieldMap
    read_survey: Callable[[], Sequence[Recording]]  # tracking never needs it
    # What was trained on the survey: a subfolder's name, and the files in it.
    trained: Mapping[str, Mapping[str, bytes]] = dataclasses.field(default_factory=dict)

    def methods(self, published: bool = False) -> list[str]:
        """Those that need no training, and those that have had it."""
        return [m for m in METHODS if m in FILTERS or model_name(m, published) in self.trained]

    def model(self, method: str, published: bool) -> Mapping[str, bytes]:
        """The files that were trained for a matcher."""
        name = model_name(method, published)
        if name not in self.trained:
            config = " and the same --config" * (name != method)
            raise MaglocError(
                f"the site has no {name} model; add one with "
                f"`magloc map -o SITE --method {method}`{config}"
            )
        return self.trained[name]

    def anywhere(self) -> Start:
        """A start that is as vague as the site is large."""
        nodes, _ = self.field.surveyed()
        middle = complex(nodes.mean())
        return Start(middle.real, middle.imag, position_sigma=float(nodes.std()))

    @property
    def yaw_from_heading(self) -> float:
        """What to add to a heading, which counts from magnetic east, to get a yaw in the site."""
        return self.north - math.pi / 2

    def floors_named(self, name: str) -> list[int]:
        """The floor of that name, or every floor for no name."""
        if name and name not in self.floors:
            known = ", ".join(filter(None, self.floors)) or "not named"
            raise MaglocError(f"the site has no floor {name!r}; its floors are {known}")
        return [i for i, floor in enumerate(self.floors) if name in ("", floor)]

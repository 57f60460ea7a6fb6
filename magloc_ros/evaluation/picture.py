"""A picture of a site's field, with tracks over it."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from magloc_ros.geometry import Points
from magloc_ros.samples import Array
from magloc_ros.site.field_map import BX, BZ, SURVEYED
from magloc_ros.site.site import Site

DPI = 110
PIXELS = 900  # along a floor's longer side
TRACK_COLOURS = ("black", "crimson", "darkorange", "magenta", "saddlebrown", "royalblue")


def draw_site(site: Site, tracks: Mapping[str, Array] | None = None) -> bytes:
    """A PNG, one panel a floor. `tracks` are rows of x and y, drawn on the first."""
    nodes, floors = site.field.surveyed()
    shown, scale = np.unique(floors).tolist(), strength_scale(site)
    figure, panels = map_panels(len(shown), nodes)
    for axes, floor in zip(panels, shown, strict=True):
        image = draw_floor(axes, site, floor, scale)
    figure.colorbar(image, ax=panels, label="field strength (µT)", shrink=0.7)
    for number, (label, xy) in enumerate((tracks or {}).items()):
        colour = TRACK_COLOURS[number % len(TRACK_COLOURS)]
        panels[0].plot(xy[:, 0], xy[:, 1], color=colour, linewidth=1.3, label=label)
        panels[0].legend()
    return png_of(figure)


def png_of(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=DPI)
    return file.getvalue()


def strength_scale(site: Site) -> Normalize:
    strength = np.linalg.norm(site.field.at(*site.field.surveyed())[:, BX : BZ + 1], axis=1)
    return Normalize(*np.percentile(strength, [1, 99]))


def map_panels(count: int, ground: Points) -> tuple[Figure, list[Axes]]:
    """A grid of panels in the shape of some ground, with axes in metres."""
    columns = math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    shape = np.clip((np.ptp(ground.imag) + 1) / (np.ptp(ground.real) + 1), 0.4, 1.2)
    width = 9 / math.sqrt(columns)
    figure = Figure(
        figsize=(width * columns + 1, (width * shape + 0.4) * rows), layout="constrained"
    )
    for number in range(count):
        axes = figure.add_subplot(rows, columns, number + 1)
        axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
        axes.ticklabel_format(useOffset=False, style="plain")
    return figure, figure.axes


def draw_floor(axes: Axes, site: Site, floor: int, scale: Normalize) -> AxesImage:
    """The field's strength, fading out away from surveyed ground."""
    nodes, floors = site.field.surveyed(0.05)
    nodes = nodes[floors == floor]
    margin = site.texture.fine_m / 2
    left, right = nodes.real.min() - margin, nodes.real.max() + margin
    bottom, top = nodes.imag.min() - margin, nodes.imag.max() + margin
    pixel = max(site.field.cell_m, max(right - left, top - bottom) / PIXELS)
    points = np.arange(left, right, pixel) + 1j * np.arange(bottom, top, pixel)[:, None]
    values = site.field.at(points + pixel * (0.5 + 0.5j), floor)
    name = site.floors[floor]
    axes.set_title(f"Floor {name}" if name else "Magnetic field", parse_math=False)
    return axes.imshow(
        np.linalg.norm(values[..., BX : BZ + 1], axis=-1),
        alpha=(values[..., SURVEYED] * 8).clip(0, 1),
        norm=scale,
        origin="lower",
        extent=(left, left + pixel * points.shape[1], bottom, bottom + pixel * points.shape[0]),
    )

"""One self-contained page that compares the methods."""

from __future__ import annotations

import math
from base64 import b64encode
from html import escape

from matplotlib.figure import Figure

from magloc_ros.evaluation import charts
from magloc_ros.evaluation.picture import png_of
from magloc_ros.evaluation.plan import Plan
from magloc_ros.evaluation.trial import Figures
from magloc_ros.site.site import Site

HEADS = {
    "marks": "Waypoints", "mean": "Mean", "rmse": "RMSE", "median": "Median", "p75": "p75",
    "p90": "p90", "max": "Max", "claimed": "Claimed", "coverage": "In 95%", "wrong": "Wrong",
    "fix_ms": "ms a fix",
}  # fmt: skip
SHARES = ("claimed", "coverage", "wrong")
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: white;
  max-width: 1150px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h2 { margin: 1.6em 0 0.2em } p { margin: 0.2em 0 0.8em; color: #555 } img { max-width: 100% }
.wide { overflow-x: auto } table { border-collapse: collapse; white-space: nowrap }
th, td { padding: 0.25em 0.9em; text-align: right; border-bottom: 1px solid #ddd;
  font-variant-numeric: tabular-nums }
tr > :first-child { text-align: left; padding-left: 0 }
</style>"""


def page(
    title: str, site: Site, trials: charts.Trials, figures: Figures, wrong_m: float,
    plan: Plan | None = None,
) -> str:  # fmt: skip
    parts = [
        _HEAD,
        f"<title>{escape(title)}</title><h1>{escape(title)}</h1>",
        "<p>Errors are in metres, at each waypoint after the first. <b>Claimed</b> is the share "
        "with the status <i>tracking</i>. Of those, <b>In 95%</b> have the truth inside their 95% "
        f"ellipse, and <b>Wrong</b> are over {wrong_m:g} m off.</p>",
    ]
    for stage, name in charts.STAGES.items():
        rows = [
            [method, *(_cell(*each) for each in stages[stage].items())]
            for method, stages in figures.items()
            if stage in stages
        ]
        heads = ["Method", *HEADS.values()][: len(rows[0])] if rows else ["No fixes were made"]
        parts.append(f"<h2>{name}</h2>{_table(heads, rows)}")
    parts += [
        _section("Error distribution", "The share within each error.", charts.cdfs(trials)),
        _section("Spread", "Median, quartiles, and 5% to 95%.", charts.boxes(trials)),
        _section(
            "Error by distance", "After fusion; lines are medians.", charts.by_distance(trials)
        ),
    ]
    for floor, name in enumerate(site.floors):
        drawn, where = charts.FloorCharts(site, floor, trials, plan), f", floor {name}" * bool(name)
        if len(drawn.marks):
            parts += [
                _section(f"Tracks{where}", "Tracks are red, and waypoints black.", drawn.tracks()),
                _section(f"Error by place{where}", "After fusion, at the waypoints.", drawn.heat()),
            ]
    rows = [
        [f"{number} {walks[0].name}", *(f"{walk.fused.distance_m.mean():.2f}" for walk in walks)]
        for number, walks in enumerate(zip(*trials.values(), strict=True), start=1)
    ]
    parts.append(f"<h2>Mean error of each recording</h2>{_table(['Recording', *trials], rows)}")
    return "\n".join([*parts, "</html>\n"])


def _cell(name: str, value: float) -> str:
    if math.isnan(value):
        return "–"
    return format(value, ".0%" if name in SHARES else "d" if name == "marks" else ".2f")


def _table(heads: list[str], rows: list[list[str]]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    body = "".join(line("td", row) for row in rows)
    return f'<div class="wide"><table>{line("th", heads)}{body}</table></div>'


def _section(title: str, caption: str, figure: Figure) -> str:
    title, source = escape(title), "data:image/png;base64," + b64encode(png_of(figure)).decode()
    return f'<h2>{title}</h2><p>{caption}</p><img alt="{title}" src="{source}">'

"""The site, the walk and the meters that the live benchmarks share."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from subprocess import Popen

import psutil
from diagnostic_msgs.msg import DiagnosticArray

from magloc_ros.config import save_settings
from magloc_ros.nodes.runtime import Runtime
from magloc_ros.nodes.topics import topics
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Start
from magloc_ros.settings import Settings
from magloc_ros.simulation import scenario
from magloc_ros.simulation.building import Building
from magloc_ros.simulation.walker import walk
from magloc_ros.site.build import build_site
from magloc_ros.site.store import save_site

MAGLOC = [sys.executable, "-m", "magloc_ros"]
TOPICS = topics(wheeled=False)
START = Start(8.0, 2.0, 0.0)
_LAP = [(28, 2), (28, 18), (2, 18), (2, 2), START[:2]]  # 84 m, and it ends facing as it began
_PATIENCE_S = 180


def prepare(scratch: Path) -> tuple[Path, Path]:
    """The simulated building's site, and default settings but for a start."""
    site, config = scratch / "live-site", scratch / "live.yaml"
    if not site.exists():
        save_site(build_site(scenario.survey()), site)
    save_settings(Settings(set_initial_pose=True, initial_x=START.x, initial_y=START.y), config)
    return site, config


def laps(count: int) -> Recording:
    """A 100 Hz IMU and a 50 Hz magnetometer, with a rest at each end."""
    return walk(Building(), [START[:2], *_LAP * count], seed=7)[0]


def cpu_s(children: Iterable[Popen[bytes]]) -> float:
    return sum(sum(psutil.Process(child.pid).cpu_times()[:2]) for child in children)


def memory_mb(child: Popen[bytes], kind: str = "VmHWM") -> float:
    """`kind` is a line of /proc/PID/status; by default the peak."""
    return (
        int(re.findall(rf"{kind}:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())[0]) / 1e3
    )


def wait(ros: Runtime, until: Callable[[], object]) -> None:
    if not ros.spin(until, _PATIENCE_S):
        sys.exit("gave up waiting for the nodes")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*cells: str) -> None:
    print()
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


class Counts(dict[tuple[str, str, str], int]):
    """What the nodes say on /diagnostics, by node, topic, and "received" or "sent"."""

    def __init__(self, ros: Runtime) -> None:
        ros.node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 400)

    def _note(self, report: DiagnosticArray) -> None:
        for status in report.status:
            for pair in status.values:
                if found := re.fullmatch(r"(\S+) \((received|sent)\)", pair.key):
                    self[status.name, found[1], found[2]] = int(pair.value)

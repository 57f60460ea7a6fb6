"""A fast replay through the four nodes, with every message accounted for."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nav_msgs.msg import Path as PathMessage

from benchmark.live_rig import START, TOPICS, Counts, cpu_s, head, laps, memory_mb, prepare, row
from magloc_ros.localizer import STAGES, Localizer
from magloc_ros.nodes.children import quiet_in, replay_commands, started
from magloc_ros.nodes.pacing import Echo
from magloc_ros.nodes.runtime import running
from magloc_ros.recordings.plain import write_plain
from magloc_ros.recordings.recording import Recording
from magloc_ros.samples import Fix, Heading, Imu, Mag, Odometry, Pose, State, Status
from magloc_ros.settings import Settings
from magloc_ros.site.store import load_site


def soak(scratch: Path, hours: float = 8) -> None:
    audit(scratch, repeated_lap(3600 * hours))


def repeated_lap(duration_s: float) -> Recording:
    lap = laps(1)
    period = lap.mag[-1, 0] // 1  # within the final rest

    def repeat(table: Any) -> Any:
        once, count = table[table[:, 0] < period], int(duration_s // period) + 1
        rows = np.tile(once, (count, 1))
        rows[:, 0] += period * np.arange(count).repeat(len(once))
        return rows[rows[:, 0] < duration_s].round(5)

    return Recording("laps", repeat(lap.mag), repeat(lap.imu))


def audit(scratch: Path, recording: Recording, prefixes: Mapping[str, Sequence[str]] = {}) -> None:
    """`prefixes` go before the commands of those nodes that run elsewhere."""
    (site, config), folder = prepare(scratch), scratch / "live-laps"
    write_plain(recording, folder)
    common, duration = quiet_in("audit"), recording.imu[-1, 0]
    commands = replay_commands(site, folder, config, np.inf, common)
    commands = {name: [*prefixes.get(name, ()), *words] for name, words in commands.items()}
    heard: Counter[type] = Counter()
    poses, path_lengths = [], [0]

    def hear(kind: type, message: Any) -> None:
        heard[kind] += 1
        if kind is Pose:
            poses.append(TOPICS[Pose].read(message)[:3])

    with running("listener", common) as ros:
        counts = Counts(ros)
        for kind in (Odometry, Heading, Fix, Status, Pose):
            TOPICS[kind]._replace(raw=kind is not Pose).subscribe(
                ros.node, Settings(), partial(hear, kind)
            )
        ros.node.create_subscription(
            PathMessage, "magloc/path", lambda path: path_lengths.append(len(path.poses)), 1
        )
        Echo(ros.node)
        with started(commands) as children:
            began, nodes = time.monotonic(), [children[stage] for stage in STAGES]

            def ended() -> bool:
                return any(child.poll() is not None for child in children.values())

            head("Own memory, by hour of data", *STAGES, "Longest path", "Seconds taken")
            for end in np.linspace(0, duration - 1, int(np.ceil(duration / 3600)) + 1)[1:]:
                ros.spin(lambda end=end: (poses and poses[-1][0] >= end) or ended())
                if ended():
                    break
                # Less the libraries' pages, whose eviction would hide a leak.
                memory = (f"{memory_mb(node, 'RssAnon'):.2f} MB" for node in nodes)
                row(f"{end / 3600:.2f}", *memory, max(path_lengths), int(time.monotonic() - began))
            else:
                row("CPU", *(f"{cpu_s([node]):.0f} s" for node in nodes), "", "")
            ros.spin(ended)
            ros.spin(timeout_s=2.5)  # for the last counts

    counts |= {("listener", TOPICS[kind].name, "received"): n for kind, n in heard.items()}
    _compare(Localizer(load_site(site)), recording, counts, np.array(poses))


def _compare(localizer: Localizer, recording: Recording, counts: Counts, poses: Any) -> None:
    """With each sender's count, and with what `magloc track` makes of the recording."""
    offline, track = Counter({Imu: len(recording.imu), Mag: len(recording.mag)}), []
    sent = {TOPICS[kind].name: count for kind, count in offline.items()}
    sent |= {topic: count for (_, topic, verb), count in counts.items() if verb == "sent"}
    for estimate in localizer.estimates(recording, START):
        offline[type(estimate)] += 1
        if type(estimate) is Pose and estimate.state is State.TRACKING:
            track.append(estimate[:3])
    head("Topic", "In `magloc track`", "Sent", "Received")
    whole = True
    for kind, count in offline.items():
        name = TOPICS[kind].name
        got = {node: n for (node, *what), n in counts.items() if what == [name, "received"]}
        whole &= set(got.values()) == {sent[name]}
        by = (f"{node.removeprefix('audit/')} {n}" for node, n in sorted(got.items()))
        row(f"`{name}`", count, sent[name], ", ".join(by))
    t, x, y = np.transpose(track)
    apart = abs(np.interp(poses[:, 0], t, x + 1j * y) - poses[:, 1] - 1j * poses[:, 2])
    print(f"\nFrom `magloc track`: mean {apart.mean():.3f} m, worst {apart.max():.2f} m.")
    if not whole:
        sys.exit("messages were lost")

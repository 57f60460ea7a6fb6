"""The executable behind each node: `magloc-node STAGE [--ros-args ...]`."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from pathlib import Path

from magloc_ros.errors import MaglocError
from magloc_ros.nodes.process import StopRequest, require_ros
from magloc_ros.settings import Settings


def serve(
    stage: str | None, arguments: Sequence[str], defaults: Settings, site: Path | None = None
) -> None:
    """Run one stage, or with None all four, until Ctrl-C."""
    stop = StopRequest()  # first, because the imports take a while
    require_ros()
    from threadpoolctl import threadpool_limits

    from magloc_ros.localizer import STAGES
    from magloc_ros.nodes.node import LocalizerNode
    from magloc_ros.nodes.runtime import running

    if stage not in (None, *STAGES):
        raise MaglocError(f"usage: magloc-node {'|'.join(STAGES)} [--ros-args ...]")
    # The matrices are small, and idle BLAS threads would spin on a robot's other cores.
    with threadpool_limits(1), running(stage or "magloc", arguments, stop) as ros:
        LocalizerNode(ros.node, [stage] if stage else STAGES, defaults, site)
        # A full collection would otherwise walk every imported module, and hold up a pose.
        gc.collect()
        gc.freeze()
        ros.serve()


def main() -> int:
    stage, *arguments = sys.argv[1:] or [""]
    try:
        serve(stage, arguments, Settings())
    except MaglocError as error:
        print(f"magloc-node: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())

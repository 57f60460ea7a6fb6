"""Every figure of speed and memory: `python -m benchmark.speed DATA [PART...]`."""

from __future__ import annotations

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmark import live, offline
from benchmark.formats import formats

ON_DATA = (offline.commands, offline.fixes, offline.search, offline.scaling, live.lost)


def main() -> None:
    names = [*(part.__name__ for part in ON_DATA), "formats", *live.PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(names)}; default: all")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(names):
        parser.error(f"there is no part {unknown.pop()!r}")
    parts = {part.__name__: partial(part, args.data) for part in ON_DATA}
    parts |= {"formats": formats, **live.PARTS}
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts or names:
            print(f"\n## {name}\n", flush=True)
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()

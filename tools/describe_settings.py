"""Write config/magloc.yaml and the table in docs/nodes.md from magloc_ros/settings.py."""

import json
import re
from dataclasses import fields
from pathlib import Path

from magloc_ros.config import save_settings
from magloc_ros.settings import Settings
from magloc_ros.settings.definition import allowed_values, parameter_name

ROOT = Path(__file__).parents[1]
CONFIG = ROOT / "config" / "magloc.yaml"
MANUAL = ROOT / "docs" / "nodes.md"
TABLE_HEAD = "| Setting | Default | Allowed | Meaning |\n| --- | --- | --- | --- |\n"


def with_current_table(manual: str) -> str:
    rows = "".join(
        f"| `{parameter_name(setting)}` | `{json.dumps(setting.default)}` "
        f"| {allowed_values(setting)} | {setting.metadata['description']} |\n"
        for setting in fields(Settings)
    )
    before, after = manual.split(TABLE_HEAD)
    return before + TABLE_HEAD + rows + re.sub(r"\A(\|.*\n)*", "", after)


if __name__ == "__main__":
    save_settings(Settings(), CONFIG)
    MANUAL.write_text(with_current_table(MANUAL.read_text("utf-8")), "utf-8")

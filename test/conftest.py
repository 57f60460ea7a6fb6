import os
import subprocess
from functools import cache
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """`data("museum")` is that data set's folder, from $MAGLOC_DATA, unpacked or as .tar.xz."""
    root = os.environ.get("MAGLOC_DATA")
    if not root:
        pytest.skip("needs real recordings: set MAGLOC_DATA to the folder that holds them")

    @cache
    def folder(name):
        unpacked, archive = Path(root, name).resolve(), Path(root, f"{name}.tar.xz")
        if unpacked.is_dir():
            return unpacked
        if not archive.is_file():
            pytest.fail(f"MAGLOC_DATA is {root}, which holds neither {name}/ nor {archive.name}")
        scratch = tmp_path_factory.mktemp("data")
        subprocess.run(["tar", "-xf", archive, "-C", scratch], check=True)
        return scratch / name

    return folder

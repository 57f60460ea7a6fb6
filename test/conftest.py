import logging
import os
import subprocess
from functools import cache
from pathlib import Path

import pytest

from magloc_ros.cli.main import main
from magloc_ros.simulation import scenario
from magloc_ros.site.build import build_site
from magloc_ros.site.store import save_site


@pytest.fixture(autouse=True)
def ordinary_loggers():
    """A full ROS 2 has pytest import `launch`, after which no new logger propagates."""
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("magloc_ros"):
            logging.getLogger(name).propagate = True
    theirs = logging.getLoggerClass()
    logging.setLoggerClass(logging.Logger)
    yield
    logging.setLoggerClass(theirs)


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


@pytest.fixture(scope="session")
def site():
    """The simulated building, surveyed on foot."""
    return build_site(scenario.survey())


@pytest.fixture(scope="session")
def site_folder(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "site"
    save_site(site, folder)
    return folder


@pytest.fixture
def magloc(capsys):
    """Runs the command in this process, and gives its exit status, output and errors."""

    def run(*words):
        status = 0
        try:
            main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run

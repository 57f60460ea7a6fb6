import os
import signal
import stat
import subprocess
import sys

import pytest

from magloc_ros import output
from magloc_ros.errors import MaglocError
from magloc_ros.output import replacing_file, replacing_folder


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "old").write_text("old")
    return tmp_path / "site"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_new_output_gets_its_parents_and_ordinary_permissions(tmp_path):
    (tmp_path / "usual.csv").touch()
    with replacing_file(tmp_path / "a" / "track.csv") as draft:
        assert draft.name == "track.csv"
        draft.write_text("rows")
    with replacing_folder(tmp_path / "b" / "site") as draft:
        (draft / "manifest").write_text("text")
    assert names(tmp_path / "a") == ["track.csv"]
    assert (tmp_path / "b/site/manifest").read_text() == "text"
    assert (tmp_path / "a/track.csv").stat().st_mode == (tmp_path / "usual.csv").stat().st_mode
    assert (tmp_path / "b/site").stat().st_mode == (tmp_path / "b").stat().st_mode


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_folder_is_replaced_whole(site, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(output, "_exchange", lambda *_: False)
    site.chmod(0o750)
    with replacing_folder(site) as draft:
        (draft / "new").touch()
        assert names(site) == ["old"]
    assert names(site) == ["new"]
    assert names(site.parent) == ["site"]
    assert stat.S_IMODE(site.stat().st_mode) == 0o750


def test_an_error_keeps_the_old_output_and_leaves_no_litter(site):
    with pytest.raises(KeyboardInterrupt), replacing_folder(site) as draft:
        (draft / "new").touch()
        raise KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt), replacing_file(site / "old") as draft:
        draft.write_text("new")
        raise KeyboardInterrupt
    assert names(site.parent) == ["site"]
    assert names(site) == ["old"]
    assert (site / "old").read_text() == "old"


def test_a_killed_writer_leaves_the_old_output(site):
    script = (
        "import os, pathlib, sys; from magloc_ros.output import replacing_folder\n"
        "with replacing_folder(pathlib.Path(sys.argv[1])) as draft:\n"
        "    (draft / 'new').touch(); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", script, site], check=False)
    assert done.returncode == -signal.SIGKILL
    assert names(site) == ["old"]
    assert len(names(site.parent)) == 2


def test_a_write_sweeps_only_its_own_abandoned_drafts(site):
    drafts = {"old": "site", "fresh": "site", "other": "track.csv", "aside": "site site.previous"}
    for name, inside in drafts.items():
        for entry in inside.split():
            (site.parent / f".magloc-partial-{name}" / entry).mkdir(parents=True)
        os.utime(site.parent / f".magloc-partial-{name}", None if name == "fresh" else (0, 0))
    with replacing_folder(site):
        pass
    left = [name.removeprefix(".magloc-partial-") for name in names(site.parent)]
    assert left == ["aside", "fresh", "other", "site"]


def test_links_are_followed(site):
    link, file_link = site.with_name("link"), site.with_name("file-link")
    link.symlink_to(site)
    file_link.symlink_to(site / "new")
    with replacing_folder(link) as draft:
        (draft / "new").touch()
    with replacing_file(file_link) as draft:
        draft.write_text("through")
    assert link.is_symlink()
    assert file_link.is_symlink()
    assert (site / "new").read_text() == "through"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        with replacing_file(tmp_path / "pipe") as draft:
            draft.write_text("rows")
        assert reader.read() == "rows"


@pytest.mark.parametrize(
    ("replacing", "name", "cause"),
    [
        (replacing_file, "site", "site: is a folder"),
        (replacing_folder, "site/old", "old: is a file"),
        (replacing_file, "site/old/track.csv", "track.csv: cannot be written: Not a directory"),
    ],
)
def test_an_impossible_target_is_named(site, replacing, name, cause):
    with pytest.raises(MaglocError, match=cause), replacing(site.parent / name):
        pass
    assert (site / "old").read_text() == "old"

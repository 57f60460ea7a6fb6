import describe_settings
import pytest

from magloc_ros.config import load_settings, save_settings
from magloc_ros.errors import MaglocError
from magloc_ros.settings import Settings


def load(tmp_path, text):
    path = tmp_path / "settings.yaml"
    path.write_text(text)
    return load_settings(path)


def test_no_file_and_the_shipped_file_both_give_the_defaults():
    assert load_settings(None) == load_settings(describe_settings.CONFIG) == Settings()


def test_shipped_file_and_manual_follow_the_definition(tmp_path):
    save_settings(Settings(), tmp_path / "fresh.yaml")
    advice = "run `make settings`"
    assert describe_settings.CONFIG.read_bytes() == (tmp_path / "fresh.yaml").read_bytes(), advice
    manual = describe_settings.MANUAL.read_text("utf-8")
    assert manual == describe_settings.with_current_table(manual), advice


def test_saved_settings_come_back(tmp_path):
    settings = Settings(floor='2: "café"', initial_x=1e-7, tf_broadcast=False, mag_xy=(0.1, -2.0))
    save_settings(settings, tmp_path / "saved.yaml")
    assert load_settings(tmp_path / "saved.yaml") == settings


def test_our_nodes_override_the_wildcard_and_other_nodes_are_passed_over(tmp_path):
    text = """
robot:
  locator:
    ros__parameters: {particles: 300, initial_pose: {x: 2, y: 5e-1}}
/**:
  ros__parameters: {particles: 200, floor: 3, use_sim_time: true, site: somewhere}
amcl:
  ros__parameters: {max_beams: 60, base_frame_id: other}
"""
    assert load(tmp_path, text) == Settings(particles=300, floor="3", initial_x=2.0, initial_y=0.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no settings found"),
        ("particles: 500", "ros__parameters"),
        ("a: [", "not YAML"),
        ("/**: {ros__parameters: {particle: 500}}", "unknown setting 'particle'"),
        ("/**: {ros__parameters: {particles: 5}}", "particles must be from"),
        ("/**: {ros__parameters: {particles: many}}", "particles must be of type int"),
        ("/**: {ros__parameters: {method: guess}}", "method must be one of"),
        ("/**: {ros__parameters: {initial_pose.x: .nan}}", "initial_pose.x must be"),
        ("/**: {ros__parameters: {mount.mag_xy: [1, 2, 3]}}", "a list of 2 numbers"),
        ("/**: {ros__parameters: {mount.mag_xy: [1, .nan]}}", "mount.mag_xy must be"),
        ("/**: {ros__parameters: {calibration.soft_iron: [0,0,0,0,0,0,0,0,0]}}", "an inverse"),
        ("{locator: {ros__parameters: {seed: 1}}, fusion: {ros__parameters: {seed: 2}}}", "both"),
    ],
)
def test_a_bad_file_is_named_with_its_cause_in_one_line(tmp_path, text, cause):
    with pytest.raises(MaglocError, match=rf"\A.*settings\.yaml: .*{cause}.*\Z"):
        load(tmp_path, text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MaglocError, match=r"absent\.yaml: No such file"):
        load_settings(tmp_path / "absent.yaml")


@pytest.mark.parametrize("name", ["nav2.yaml", "robot_localization.yaml"])
def test_the_examples_hold_only_real_settings(name):
    assert load_settings(describe_settings.CONFIG.with_name(name)).motion == "odometry"

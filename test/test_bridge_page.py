"""The page in a real browser, at a phone's size. MAGLOC_SCREENSHOTS names a folder for pictures."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from phone_support import EPOCH_S, PATIENCE_S, pushes, served, until
from PIL import Image, ImageDraw

from magloc_ros.recordings.reader import read_recording
from magloc_ros.simulation.building import CORRIDORS, Building
from magloc_ros.simulation.walker import walk

playwright = pytest.importorskip("playwright.sync_api", reason="needs the `test` extra")
expect = playwright.expect
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: apt-get install chromium")

# The plan is the simulated building, turned to stand upright on a phone.
PLAN_M = np.array([20, 30])
SURVEY = ((2, 2), (15, 2), (15, 10), (28, 10), (28, 18), (15, 18), (15, 10), (2, 10), (2, 2))
VISIT = ((5, 2), (15, 2), (15, 10), (28, 10), (28, 18), (20, 18))
DOT_COLOUR = (0x1A, 0x62, 0xE0)


def on_plan(x, y):
    return np.array([20 - y, x])


def plan_picture(form="PNG"):
    def box(a, b, margin):
        corners = np.array([on_plan(*a), on_plan(*b)]) * [40, -40] + [0, 1200]
        return [*corners.min(axis=0) - 40 * margin, *corners.max(axis=0) + 40 * margin]

    picture = Image.new("RGB", (800, 1200), "#f3eee4")
    pen = ImageDraw.Draw(picture)
    for x in (8.5, 21.5):
        pen.rectangle(box((x, 2), (x, 18), 0.05), "#8a8578")
    for margin, colour in ((1.45, "#4d4a43"), (1.3, "white")):
        for ends in CORRIDORS:
            pen.rectangle(box(*ends, margin), colour)
    pen.text((240, 290), "Simulated", "#6d695f", anchor="mm", font_size=36)
    pen.text((560, 290), "building", "#6d695f", anchor="mm", font_size=36)
    picture.save(file := io.BytesIO(), form)
    return file.getvalue()


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        expect.set_options(timeout=PATIENCE_S * 1000)
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def app(tmp_path):
    with served(tmp_path / "building") as app:
        yield app


@pytest.fixture
def page(browser, app):
    size = {"width": 390, "height": 760}
    context = browser.new_context(viewport=size, is_mobile=True, has_touch=True)
    context.set_default_timeout(PATIENCE_S * 1000)
    context.add_init_script("Date.now = () => 0")  # the browser's date must not matter
    page, addresses, errors = context.new_page(), [], []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(app.url)
    yield page
    context.close()
    assert not errors
    assert all(address.startswith(app.url) for address in addresses)


def frame(page):
    """The screen's pixel at the plan's origin, and the pixels a metre, as Fit leaves them."""
    box = page.locator("#map").bounding_box()
    size = np.array([box["width"], box["height"]])
    scale = ((size - 32) / PLAN_M).min() * np.array([1, -1])
    return [box["x"], box["y"]] + size / 2 - scale * PLAN_M / 2, scale


def tap(page, place):
    origin, scale = frame(page)
    page.touchscreen.tap(*(origin + scale * place))


def dot(page):
    """Where the screen shows the position, in metres."""
    pixels = np.array(
        Image.open(io.BytesIO(page.screenshot(clip=page.locator("#map").bounding_box())))
    )
    rows, columns = np.nonzero((pixels[..., :3] == DOT_COLOUR).all(axis=2))
    origin, scale = frame(page)
    top = page.locator("#map").bounding_box()["y"]
    return (np.array([np.median(columns), np.median(rows) + top]) - origin) / scale


def catch_up(page, app):
    """Waits until the page has heard the bridge's clock, which the test makes jump."""
    page.wait_for_function(
        "async now => { const { model } = await import('./page/model.js');"
        "while (model.state?.now !== now) await new Promise(go => setTimeout(go, 20));"
        "return true }",
        arg=app.now,
    )


def shoot(page, name):
    if folder := os.environ.get("MAGLOC_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, *files):
    with page.expect_file_chooser() as chooser:
        button(page, "Load a plan").tap()
    chooser.value.set_files(
        [{"name": name, "mimeType": "application/octet-stream", "buffer": b} for name, b in files]
    )


def test_from_a_picture_to_a_moving_dot(page, app):
    recording, _ = walk(Building(), SURVEY, 1, imu_hz=50)
    bodies = pushes(recording, "ios", 0.5)
    expect(page.get_by_label("Push URL")).to_have_value(f"{app.url}push")
    app.push(bodies[:3])
    expect(page.locator("#link")).to_have_text("Sensors on")
    shoot(page, "1-phone")

    button(page, "Next: the floor plan").tap()
    choose(page, ("plan.png", plan_picture()))
    expect(page.locator("#plan-hint")).to_contain_text("Tap two points")
    tap(page, (2, 2))
    tap(page, (2, 28))
    page.get_by_label("Metres").fill("26,0")
    shoot(page, "2-plan")
    button(page, "Set the scale").tap()
    expect(page.locator("#plan-hint")).to_contain_text("20.0 by 30.0 m")
    button(page, "Next").tap()

    marks = recording.waypoints.rows[:, :3].copy()
    marks[0, 0] = bodies[2]["end"]
    for count, (t, x, y) in enumerate(marks, start=1):
        # The batch that holds the moment of a tap is sent after the tap.
        app.push(bodies[: np.searchsorted([body["end"] for body in bodies], t)][-16:])
        app.now = max(app.now, 1000 + float(t))
        catch_up(page, app)
        if count == 3:
            tap(page, (10, 10))
            expect(page.locator("#survey-hint")).to_contain_text("3 marks.")
            button(page, "Undo").tap()
            expect(page.locator("#survey-hint")).to_contain_text("2 marks.")
            page.reload()
            expect(page.locator("#survey-hint")).to_contain_text("2 marks.")
        tap(page, on_plan(x, y))
        expect(page.locator("#survey-hint")).to_contain_text(f"{count} mark")
        if count == 12:
            shoot(page, "3-survey")
    app.push(bodies[-16:])
    button(page, "Build").tap()
    expect(page.locator("#locate-hint")).to_be_visible()

    (folder,) = (app.folder / "walks").iterdir()
    saved = read_recording(folder).waypoints.rows
    assert abs(saved[:, 0] - EPOCH_S - marks[:, 0]).max() < 0.05
    assert abs(saved[:, 1:3] - [on_plan(x, y) for _, x, y in marks]).max() < 0.15

    visit, truth = walk(Building(), VISIT, 2, imu_hz=50)
    bodies, begin = pushes(visit, "ios", 1.0, session="next"), app.now - 1000 + 5
    misses = []
    for body in bodies:
        app.push([body], delay_s=begin)
        if body["messageId"] > 0:
            until(
                lambda: (
                    (pose := app.get("state")["phones"][0]["pose"])
                    and app.now - pose["stamp"] < 0.5
                )
            )
            catch_up(page, app)
        if body["messageId"] == 4:
            expect(page.locator("#state")).to_have_text("Searching")
            shoot(page, "4-searching")
        if body["messageId"] in (25, 29, 33):
            expect(page.locator("#state")).to_have_text("Tracking")
            page.wait_for_event("requestfinished")
            true = on_plan(*(np.interp(body["end"], truth[:, 0], truth[:, i]) for i in (1, 2)))
            misses.append(np.hypot(*(dot(page) - true)))
            shoot(page, "5-tracking")
    print("the dot's distances from the truth:", np.round(misses, 2))
    assert len(misses) == 3
    assert max(misses) < 1.5

    button(page, "I am here…").tap()
    tap(page, (5, 15))
    until(lambda: hasattr(app, "start"))
    assert app.start[:2] == pytest.approx((5, 15), abs=0.15)


def test_a_ros_map_on_a_floor_whose_name_looks_like_markup(page, app):
    name = "<img src=x>/../2"
    page.once("dialog", lambda dialog: dialog.accept(name))
    page.get_by_label("Floor", exact=True).select_option(label="Add a floor…")
    description = b"image: map.pgm\nresolution: 0.025\norigin: [-4.0, 7.0, 0.0]\nnegate: 0\n"
    choose(page, ("map.yaml", description))
    expect(page.get_by_role("alert")).to_contain_text("Choose one picture")
    choose(page, ("map.yaml", description), ("map.pgm", plan_picture("PPM")))
    expect(page.locator("#plan-hint")).to_contain_text("20.0 by 30.0 m")
    expect(page.locator("#floors option:checked")).to_have_text(f"Floor {name}")

    button(page, "Next").tap()
    tap(page, (10, 10))
    expect(page.get_by_role("alert")).to_contain_text("No phone is connected")
    app.push(pushes(walk(Building(), VISIT[:2], imu_hz=50)[0])[:12])
    catch_up(page, app)
    # The network drops the first try, and the mark is still timed by the finger.
    page.route("**/mark", lambda route: route.abort(), times=1)
    tap(page, (10, 10))
    expect(page.locator("#survey-hint")).to_contain_text("1 mark.")
    (marked,) = app.get("layout")["walks"]
    assert marked["floor"] == name
    assert marked["marks"] == [pytest.approx([6, 17], abs=0.15)]
    assert page.locator("img").count() == 0

    button(page, "Walks").tap()
    shoot(page, "6-walks")
    button(page, "Remove").tap()
    expect(page.locator("#walks li")).to_have_count(0)
    assert len(list((app.folder / "removed").glob("*/imu.csv"))) == 1

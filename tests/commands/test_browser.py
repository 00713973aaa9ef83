"""The live view and the report, in Chromium."""

import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from vofa_tasks.evaluation.report import render
from vofa_tasks.evaluation.results import Cell, Evaluation
from vofa_tasks.viewing.live_scene import EYE, LOOK_AT, VERTICAL_FOV
from vofa_tasks.viewing.playing import Player

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]
PATIENCE_MS = 60_000
SPARE_THE_CPU = """
window.requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 400);
window.cancelAnimationFrame = clearTimeout;
for (const name of ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"]) {
    const original = WebGL2RenderingContext.prototype[name];
    WebGL2RenderingContext.prototype[name] = function (...all) { if (window.paints) original.apply(this, all); };
}
"""
"""With no GPU, painting the 3D view would take most of the test's time. Set ``window.paints`` to see it."""
CELLS = """
name: <b>there</b>
box: {position: [1.8, 0], yaw: 0}
goals: [{position: [1.9, 0], tolerance: {position: 2}}]
---
name: job
box: {position: [2.2, 0], yaw: 0}
obstacles: [{position: [3, 1.6], size: [1, 0.4, 1]}]
moves: [{box: 0, to: {position: [3.5, -0.5], yaw: 0}}]
"""

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 900, "height": 1200}) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(PATIENCE_MS)
        yield page
    assert not errors


@pytest.fixture
def url(root, shipped_bundle, tmp_path):
    (tmp_path / "cells.yaml").write_text(CELLS)
    command = [sys.executable, root / "scripts/rsl_rl/play.py", "--task", "VOFA-Student-v0", "--viz", "viser"]
    command += ["--checkpoint", shipped_bundle, "--scenario", "cells.yaml", "--port", "18731"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as player:
        try:
            yield next(line for line in player.stdout if line.startswith("Open ")).split()[1]
            player.send_signal(signal.SIGINT)
            assert player.wait(60) == 0
        finally:
            player.kill()


def on_screen(page, point):
    """The pixel of a point while the robot is at its start, and the view 1 m ahead of it."""
    frame, back = page.locator("canvas[data-engine]").first.bounding_box(), EYE - LOOK_AT
    right = np.cross((0, 0, 1), back)
    axes = np.array([axis / np.linalg.norm(axis) for axis in (right, np.cross(back, right), back)])
    x, y, z = axes @ (np.subtract(point, (1, 0, 0)) - EYE)
    scale = frame["height"] / 2 / np.tan(VERTICAL_FOV / 2) / -z
    return frame["x"] + frame["width"] / 2 + scale * x, frame["y"] + frame["height"] / 2 - scale * y


def test_a_user_watches_steps_rearranges_and_chooses_a_job(url, page, tmp_path):
    def press(name):
        page.get_by_role("button", name=name, exact=True).dispatch_event("click")

    def sees(text):
        expect(page.get_by_text(text).first).to_be_visible()

    assert url.startswith("http://127.0.0.1:")
    page.add_init_script(SPARE_THE_CPU)
    page.goto(url)
    expect(page).to_have_title(re.compile("^VOFA: <b>there</b>"))
    sees("Success: arrived, after 2.0 s")
    sees(re.compile(r"^([1-9]\d*) of \1 succeeded"))
    press("Pause")
    sees(re.compile("^Play$"))
    press("Again")
    sees("Time 0.02 s, 0.10 m to go")
    press("Step")
    sees("Time 0.04 s")
    sees("What the robot sees")

    page.get_by_label("Ahead (m, ±20)").fill("-300")
    sees("Ahead is -300 m; give -20 to 20 m.")
    page.get_by_label("Ahead (m, ±20)").fill("-1.2")
    press("Place it")
    sees("Time 0.04 s, 3.00 m to go")

    page.get_by_label("Scenario").first.dispatch_event("click")
    page.get_by_role("option", name="job").dispatch_event("click")
    expect(page).to_have_title(re.compile("^VOFA: job"))
    sees("Pale blue floor has been seen")

    page.mouse.click(*on_screen(page, (2.2, 0, 0.7)))
    expect(page.get_by_label("What", exact=True).first).to_have_value("Box 1")
    page.mouse.move(*on_screen(page, (2.45, 0.25, 0.75)), steps=2)
    page.wait_for_timeout(1500)
    page.mouse.down()
    page.mouse.move(*on_screen(page, (2.45, -0.75, 0.75)), steps=3)
    page.mouse.up()
    sees("job 0, rearranged")
    expect(page.get_by_label("Left (m, ±20)")).to_have_value(re.compile(r"^-(0\.9|1$|1\.0)"))

    follow = page.get_by_label("Follow the robot")
    expect(follow).to_be_checked()
    page.mouse.move(100, 900)
    page.mouse.wheel(0, 300)
    expect(follow).not_to_be_checked()


def test_a_report_fits_a_phone_and_plays_a_failure(shipped_bundle, page, tmp_path, monkeypatch):
    monkeypatch.setattr("vofa_sim2real.core.judge.TIME_PER_GOAL", 1.0)
    (tmp_path / "cells.yaml").write_text(CELLS.replace("<b>there</b>", "</script>" + "long" * 30))
    player = Player(str(shipped_bundle))
    cell = player.cells(tmp_path / "cells.yaml")[0]
    results = [player.run(cell, 0, 0, lambda take: None)]
    evaluation = Evaluation(player.source, "student", "0" * 64, "cells.yaml", 0, "", [], [Cell(cell.name, results)])
    page.set_viewport_size({"width": 360, "height": 640})
    page.set_content(render(evaluation))
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    picture = "document.querySelector('canvas').toDataURL()"
    last = page.evaluate(picture)
    page.get_by_label("Time").fill("0")
    expect(page.locator("output")).to_contain_text("0.0 s of 1.0 s")
    assert page.evaluate(picture) != last
    page.get_by_role("button", name="Play").click()
    expect(page.locator("output")).to_contain_text("1.0 s of 1.0 s")

"""The live view and the report, in Chromium."""

import re
import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from vofa_tasks.evaluation.report import render
from vofa_tasks.evaluation.results import Cell, Evaluation
from vofa_tasks.viewing.playing import Player

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]
PATIENCE_MS = 120_000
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
    with browser.new_page(viewport={"width": 900, "height": 560}) as page:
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
    press("Play")
    sees("Looking")
    sees(re.compile(r"Time [1-9]\."))
    press("Pause")
    follow = page.get_by_label("Follow the robot")
    expect(follow).to_be_checked()
    page.mouse.move(60, 60)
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

import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
def test_a_browser_sees_the_student_and_can_move_the_goal_and_shove_the_box(root, tmp_path):
    command = [sys.executable, root / "scripts/rsl_rl/play.py", "--task", "VOFA-Student-v0", "--viz", "viser"]
    # The step limit ends the process, and so the test, if a line that it waits for never comes.
    command += ["--port", "18731", "--steps", "6000"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as player:

        def wait_for(start):
            return next(line for line in player.stdout if line.startswith(start))

        try:
            url = wait_for("Open ").split()[1]
            assert url.startswith("http://127.0.0.1:")
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
                page = browser.new_page(viewport={"width": 900, "height": 560})
                page.set_default_timeout(90_000)
                page.goto(url)
                expect(page.get_by_text("What the student sees")).to_be_visible(timeout=90_000)
                page.get_by_role("button", name="Shove left").dispatch_event("click")
                assert wait_for("Box shoved")
                page.locator("input[inputmode=decimal]").first.fill("-1.5")
                assert wait_for("Goal moved to (-1.5,")
                page.screenshot(path=tmp_path / "view.png")
                browser.close()
            player.send_signal(signal.SIGINT)
            assert player.wait(60) == 0
        finally:
            player.kill()

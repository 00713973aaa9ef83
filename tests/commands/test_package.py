import os
import re
import zipfile

from PIL import Image


def test_the_demo_runs_from_a_wheel_outside_the_checkout(root, tmp_path, python):
    python("-c", f"import os, hatchling.build as b; os.chdir({str(root)!r}); b.build_wheel({str(tmp_path)!r})")
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    (tmp_path / "near.yaml").write_text("box: {position: [1.8, 0], yaw: 0}\ngoals: [[2.8, 0]]")
    script = """
import sys, vofa_assets, vofa_sim2real, vofa_tasks.cli
assert all("/site/" in module.__file__ for module in (vofa_assets, vofa_sim2real, vofa_tasks))
sys.exit(vofa_tasks.cli.main("demo --scenario near.yaml --episodes 1".split()))
"""
    output = python("-c", script, env={**os.environ, "PYTHONPATH": str(tmp_path / "site")})
    assert re.search(r"mass [\d.]+ kg, goal \(2.8, 0.0\) m: success", output)
    with Image.open(tmp_path / "vofa_demo.webp") as animation:
        first = animation.convert("RGB").tobytes()
        animation.seek(animation.n_frames - 1)
        assert animation.n_frames > 20 and animation.convert("RGB").tobytes() != first
    assert all(
        (tmp_path / "site/vofa_tasks" / n).exists() for n in ("evaluation/report.html", "doctor/trajectory.json")
    )

import shutil
import subprocess

import pytest


@pytest.mark.parametrize(
    ("system", "libc"),
    [("Darwin arm64", None), ("Linux x86_64", "glibc 2.31"), ("Linux x86_64", None), ("Linux riscv64", "glibc 2.39")],
)
def test_an_unsupported_system_is_named_before_anything_is_installed(root, tmp_path, system, libc):
    tools, checkout = tmp_path / "bin", tmp_path / "checkout"
    tools.mkdir()
    checkout.mkdir()
    files = {"isaaclab.sh", ".python-version", "pyproject.toml", "constraints.txt"}
    for name in files:
        shutil.copy(root / name, checkout)
    # The script finds nothing here that could download.
    for name in ("cat", "dirname"):
        (tools / name).symlink_to(shutil.which(name))
    for name, body in (("uname", f"echo {system}"), ("getconf", f"echo {libc}" if libc else "exit 1")):
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)

    command = [shutil.which("bash"), checkout / "isaaclab.sh", "-p", "-V"]
    done = subprocess.run(command, env={"PATH": str(tools)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"This is {system} with {libc or 'no glibc'}" in done.stderr
    assert {path.name for path in checkout.iterdir()} == files

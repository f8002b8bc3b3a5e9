"""Finds what `tests/run` has installed."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NoReturn

import pytest

_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
_JUDGES = Path(os.environ.get("NODECFG_JUDGES", _CACHE / "nodecfg-judges"))


def unavailable(reason: str) -> NoReturn:
    """Skips the test, except in CI, where a skip would pass for a success."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"a judge cannot run: {reason}", pytrace=False)
    pytest.skip(f"A JUDGE CANNOT RUN: {reason}")


def judge(name: str) -> Path:
    """The folder that `install_NAME` in `tests/run` has filled."""
    if not (_JUDGES / f"{name}.ready").exists():
        unavailable(f"tests/run has not installed '{name}'")
    return _JUDGES / name


def program(name: str) -> str:
    """A program of this machine."""
    return shutil.which(name) or unavailable(f"{name} is not on PATH")


def shellcheck(*scripts: Path, severity: str = "style") -> None:
    """Asserts that shellcheck has nothing to say."""
    done = subprocess.run([program("shellcheck"), "--norc", "-S", severity, *scripts], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

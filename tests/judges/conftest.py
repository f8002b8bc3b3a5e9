"""The fixtures of every judge."""

from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import Node, Project  # noqa: E402


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path / "project")


@pytest.fixture
def node(tmp_path: Path) -> Node:
    return Node(tmp_path / "node")

"""Builds programs with the real command, and hands the outputs to their real consumers."""

from .cloud import Cloud
from .judges import judge, program, shellcheck, unavailable
from .node import Node, Run
from .project import REPOSITORY, Project

__all__ = ["REPOSITORY", "Cloud", "Node", "Project", "Run", "judge", "program", "shellcheck", "unavailable"]

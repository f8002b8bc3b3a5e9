"""Every program under `examples/` builds cleanly, and the roles that need nothing but a node boot."""

import re

import pytest

from harness import REPOSITORY, Node, shellcheck

EXAMPLES = sorted(folder for folder in (REPOSITORY / "examples").glob("*") if any(folder.glob("**/*.nodecfg")))

# A node has no network and no service manager.
STUBS = ("apt-get", "dnf", "systemctl", "sysctl", "nginx")


def needs_only_built_in_steps(example):
    return not any(re.search(r'import "std/', file.read_text()) for file in example.rglob("*.nodecfg"))


BOOTABLE = [example for example in EXAMPLES if needs_only_built_in_steps(example)]


def build(project, example):
    project.run("check", "--deny-warnings", example)
    project.run("build", example)
    return [file for file in sorted(project.out.rglob("[!.]*")) if file.is_file()]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_builds_and_its_scripts_pass_shellcheck(project, example):
    outputs = build(project, example)
    assert outputs
    for output in outputs:
        if re.match(rb"#!.*\b(ba)?sh\n", output.read_bytes()):
            shellcheck(output)


@pytest.mark.parametrize("example", BOOTABLE, ids=lambda example: example.name)
def test_an_example_boots(project, tmp_path, example):
    outputs = [output for output in build(project, example) if output.name in ("startup.sh", "user-data")]
    assert outputs
    for output in outputs:
        node = Node(tmp_path / output.parent.name / output.name)
        node.stub(*STUBS)
        if output.name == "user-data":
            assert "WARNING" not in node.cloud_init(output).output
        else:
            # GCE runs it again at every boot.
            node.boot(output)
            node.boot(output)
            assert node.status(output.parent.name)["status"] == 0

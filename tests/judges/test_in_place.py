"""A role with `in_place = true`, under the real cloud-init, cfn-init, cfn-hup and cfn-signal."""

import json

import pytest

from harness.cfn import STACK, poll
from harness.stack import deploy, install_all_helpers, signals
from harness.systemd import verify_units

TEMPLATE = {"Parameters": {"Notice": {"Type": "String"}}, "Resources": {"Head": {"Type": "AWS::EC2::Instance"}}}


@pytest.fixture
def release(project, node):
    """Builds the role from these steps and updates the stack. Gives the user data."""
    install_all_helpers(node)
    node.stub("systemctl", "ran")
    project.write("stack.json", json.dumps(TEMPLATE))

    def release(steps, notice="", options=""):
        out = project.build(f"""
            import "std/cfn"
            role r {{
              cfn.hup({STACK})
              cfn.signal("Head", stack = {STACK})
              shell(sh"ran")
              {steps}
              target cfn.template("./stack.json", "Head", in_place = true, {options})
            }}
        """)
        for staged in out.glob("r/stage/*"):
            node.cloud.objects[f"bucket/steps/{staged.name}"] = staged.read_bytes()
        return deploy(node, out / "stack.json", "Head", Notice=notice)

    return release


def test_an_edit_updates_the_running_node(node, release):
    user_data = release('file("/etc/release", "1")')
    assert "WARNING" not in node.cloud_init(user_data).output
    assert node.read("/etc/release") == "1"
    verify_units(node)
    poll(node)
    assert len(node.calls("ran")) == 1

    edited = 'file("/etc/release", "2")\nfile("/etc/motd", cfn.ref("Notice"))'
    assert release(edited, notice="it's 100% ${up} é") == user_data
    poll(node)
    poll(node)
    assert (node.read("/etc/release"), node.read("/etc/motd")) == ("2", "it's 100% ${up} é")
    assert len(node.calls("ran")) == 2

    assert release(edited, notice="only the parameter") == user_data
    poll(node)
    assert node.read("/etc/motd") == "only the parameter"
    assert signals(node) == [("Head", "SUCCESS")]
    assert sum("restart" in call for call in node.calls("systemctl")) == 1
    assert not list(node.path("/").rglob("*.bak"))


@pytest.mark.parametrize("options", ["gzip = true", 'stage = "s3://bucket/steps"'])
def test_a_change_before_the_first_poll_is_not_lost(node, release, options):
    keys = json.dumps({"AccessKeyId": "a", "SecretAccessKey": "b", "Token": "c"})
    node.cloud.aws_metadata |= {
        "placement/region": "eu-west-1",
        "iam/security-credentials/": "role",
        "iam/security-credentials/role": keys,
    }
    user_data = release('file("/etc/motd", "1 #{cfn.ref("Notice")}")', "a'b", options)
    node.cloud_init(user_data)
    assert node.read("/etc/motd") == "1 a'b"
    assert "/etc/motd" not in node.read("/var/lib/nodecfg/r/update.sh")
    assert release('file("/etc/motd", "2 #{cfn.ref("Notice")}")', "a'b", options) == user_data
    poll(node)
    assert node.read("/etc/motd") == "2 a'b"


def test_a_failed_update_is_retried_and_can_be_taken_back(node, release):
    good = 'file("/etc/release", "good")'
    node.cloud_init(release(good))
    poll(node)
    release('file("/etc/release", "bad")\nshell(sh"exit 3")')
    poll(node)
    tries = len(node.calls("ran"))
    poll(node)
    assert len(node.calls("ran")) == tries + 1
    assert (node.read("/etc/release"), node.status()["status"]) == ("bad", 3)
    release(good)
    poll(node)
    assert (node.read("/etc/release"), node.status()["status"]) == ("good", 0)
    assert signals(node) == [("Head", "SUCCESS")]


def test_a_failed_first_boot_is_signalled(node, release):
    node.cloud_init(release('shell(sh"exit 3")'), status=None)
    assert signals(node) == [("Head", "FAILURE")]
    assert node.status()["status"] == 3


def test_an_update_outlives_the_cfn_hup_that_it_restarts(node, release):
    node.cloud_init(release(""))
    node.stub("systemctl", then='[[ $1 != restart ]] || kill "$(cat /run/hup)"')
    release('hook added on cfn.update("Head", watch = null) { shell(sh"true") }')
    ended = "flock /var/lib/nodecfg/r/nodecfg-update.hook.lock true"
    run = node.run(f"/opt/aws/bin/cfn-hup --no-daemon & echo $! >/run/hup; wait $!; echo status $?; {ended}")
    assert "status 143" in run.output
    assert node.exists("/etc/cfn/hooks.d/added.conf") and node.status()["status"] == 0
    poll(node)
    assert len(node.calls("ran")) == 2

"""ParallelCluster's files under the real cfn-hup, and the two scripts that an update runs."""

import base64
import json
import re

import pytest

from harness import judge, shellcheck
from harness.cfn import install_helpers, poll, set_resource
from harness.cloud import ADDRESS
from harness.stack import PSEUDO_PARAMETERS, install_cli

ARN = PSEUDO_PARAMETERS["AWS::StackId"]
BASE = "/opt/parallelcluster"


@pytest.fixture
def set_up(node, boot):
    def set_up(node_type):
        node.cloud.aws_metadata["iam/security-credentials/"] = "NodeRole"
        node.write("/etc/parallelcluster/pcluster_cookbook_environment.sh", "CFN_BOOTSTRAP_VIRTUALENV_PATH=/venv\n")
        boot(f'pcluster.cfn_hup("{node_type}", "{ARN}", "eu-west-1", "Lt")', 'import "std/pcluster"')

    return set_up


def update(node):
    """cfn-hup sees the launch template change. Its endpoint and its keys become the mock's first."""
    install_helpers(node)
    conf = node.read("/etc/cfn/cfn-hup.conf").replace(" = ", "=")
    assert (
        conf
        == f"[main]\nstack={ARN}\nregion=eu-west-1\nurl=https://cloudformation.eu-west-1.amazonaws.com\nrole=NodeRole\n"
    )
    conf = re.sub("url=.*\nrole=.*", f"url=http://{ADDRESS}\ncredential-file=/etc/credentials", conf)
    node.write("/etc/cfn/cfn-hup.conf", conf, 0o400)
    for version in (1, 2):
        set_resource(node, "Lt", {"AWS::CloudFormation::Init": {"version": version}}, updated=version)
        poll(node)


@pytest.mark.parametrize("node_type", ["HeadNode", "LoginNode"])
def test_an_update_runs_the_config_set(node, set_up, node_type):
    node.stub("/venv/cfn-init")
    set_up(node_type)
    update(node)
    endpoint = "--region eu-west-1 --url https://cloudformation.eu-west-1.amazonaws.com --role NodeRole"
    assert node.calls() == [f"cfn-init -v --stack {ARN} --resource Lt --configsets update {endpoint}".split()]
    assert node.exists(f"{BASE}/shared/dna") == (node_type == "HeadNode")


def test_a_compute_node_applies_what_the_head_node_shared(node, set_up):
    node.stub("/usr/local/bin/cinc-client", f"{BASE}/scripts/fetch_and_run")
    node.stub("/usr/local/bin/jq", then='cat "${@:3}"')
    node.write(f"{BASE}/shared/dna/Lt-dna.json", "dna ")
    node.write(f"{BASE}/shared/dna/extra.json", "extra")
    set_up("ComputeFleet")
    shellcheck(node.path(f"{BASE}/scripts/cfn-hup-update-action.sh"), severity="warning")
    update(node)
    assert node.read("/etc/chef/dna.json") == "dna extra" and node.exists("/etc/chef/ohai/hints/ec2.json")
    assert [call[-1] for call in node.calls()[1:]] == ["aws-parallelcluster-entrypoints::update", "-postupdate"]


def test_the_head_node_shares_each_queue_that_it_can(project, node, set_up):
    data = project.user_data('cloud_config({ write_files = [{ path = "/tmp/dna.json", content = "{}" }] })')
    node.cloud.answers["LaunchTemplateId=lt-good"] = f"""<Response><launchTemplateVersionSet><item>
        <launchTemplateData><userData>{base64.b64encode(data.read_bytes()).decode()}</userData></launchTemplateData>
        </item></launchTemplateVersionSet></Response>"""
    templates = {
        name: {"LaunchTemplate": {"Id": f"lt-{name}", "Version": "1", "LogicalId": name}} for name in ("gone", "good")
    }
    node.write(
        f"{BASE}/shared/launch-templates-config.json", json.dumps({"Queues": {"q": {"ComputeResources": templates}}})
    )
    set_up("HeadNode")
    install_cli(node)
    share = f"AWS_REGION=eu-west-1 {judge('aws')}/bin/python {BASE}/scripts/share_compute_fleet_dna.py"
    assert node.run(f"{share} 2>/dev/null; ls -A {BASE}/shared/dna").output == "good-dna.json\n"
    assert node.read(f"{BASE}/shared/dna/good-dna.json") == "{}"
    assert node.run(f"{share} --cleanup; ls -A {BASE}/shared/dna").output == ""

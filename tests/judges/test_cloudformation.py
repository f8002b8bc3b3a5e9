"""Our templates under cfn-lint, and their user data under cloud-init, cfn-init and cfn-signal."""

import json
import re

import pytest

from harness import REPOSITORY, Project
from harness.cfn import STACK, poll
from harness.stack import cfn_lint, deploy, install_all_helpers, load, signals, user_data
from harness.text import every_piece

INSTANCE = {"Type": "AWS::EC2::Instance", "Properties": {"ImageId": {"Ref": "Image"}}}

PARENT = """\
AWSTemplateFormatVersion: 2010-09-09
Parameters:
  Image: { Type: "AWS::EC2::Image::Id" }
  Subnets: { Type: "List<AWS::EC2::Subnet::Id>" }
  Size: { Type: Number, Default: 2 }
  Env: { Type: String, AllowedValues: [dev, prod] }
Mappings:
  Waits: { dev: { Seconds: 60 }, prod: { Seconds: 600 } }
Conditions:
  IsProd: !Equals [!Ref Env, prod]
Resources:
  Bucket:
    Type: AWS::S3::Bucket
    Metadata: { plain: [1.10, 010, no, "no", 2001-01-01, "é", "a: b", "", 22:22], text: "two\\n lines\\n\\n" }
  Head:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      SubnetId: !Select [0, !Ref Subnets]
  Old:
    Type: AWS::AutoScaling::LaunchConfiguration
    Properties:
      ImageId: !Ref Image
      InstanceType: t3.micro
      UserData: !If [IsProd, "nodecfg:old", !Ref AWS::NoValue]
  Launch:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData: { ImageId: !Ref Image }
  ComputeFleet:
    Type: AWS::AutoScaling::AutoScalingGroup
    Condition: IsProd
    Properties:
      MinSize: "1"
      DesiredCapacity: !Ref Size
      MaxSize: "4"
      VPCZoneIdentifier: !Ref Subnets
      LaunchTemplate: { LaunchTemplateId: !Ref Launch, Version: !GetAtt Launch.LatestVersionNumber }
"""

CHILD = """\
Resources:
  Drain:
    Type: AWS::AutoScaling::LifecycleHook
    Condition: IsProd
    DependsOn: Old
    Properties:
      AutoScalingGroupName: !Ref ComputeFleet
      LifecycleTransition: autoscaling:EC2_INSTANCE_TERMINATING
      HeartbeatTimeout: !FindInMap [Waits, !Ref Env, Seconds]
      NotificationMetadata: !Sub ["${Bucket.Arn} ${First} ${!Kept}", { First: !Select [0, !Ref Subnets] }]
"""

ROLES = """
import "std/aws"
import "std/cfn"
role head {
  file("/etc/bucket", cfn.attr("Bucket", "Arn"))
  cfn.signal("Head", timeout = "90s")
  hook extra on cfn.config_set() { shell(sh"echo ${HOME} ${Bucket:-} #{cfn.region}") }
  cfn.init("Head", ["extra"])
  target cfn.template("./parent.yaml", "Head", in_place = true)
}
role old {
  cloud_config({ hostname = cfn.ref("Env") })
  target cfn.template("./parent.yaml", "Old")
}
role worker {
  cfn.signal("ComputeFleet")
  hook drain on aws.terminating("ComputeFleet") { shell(sh"sync") }
  cfn.nested_stack("Child", "./child.yaml", url = "https://example.com/child.yaml")
  target cfn.template("./parent.yaml", "Launch", gzip = true)
}
"""


@pytest.fixture
def merged(project):
    project.write("parent.yaml", PARENT)
    project.write("child.yaml", CHILD)
    return project.build(ROLES)


@pytest.fixture
def launch(project, node):
    """Builds the role into a template with the instance `Web`, and gives the user data as deployed."""
    install_all_helpers(node)
    node.stub("systemctl", "ran")

    def launch(steps, options="", metadata=None, **values):
        parameters = {name: {"Type": "String", "MaxLength": 20} for name in ("Image", *values)}
        parameters |= {name: {"Type": "String", "NoEcho": True} for name in values if name == "Password"}
        web = INSTANCE | {"Metadata": metadata or {}}
        project.write("stack.json", json.dumps({"Parameters": parameters, "Resources": {"Web": web}}))
        target = f'target cfn.template("./stack.json", "Web", {options})'
        out = project.build(f'import "std/cfn"\nrole r {{\n{steps}\n{target}\n}}')
        return deploy(node, out / "stack.json", "Web", **values)

    return launch


def test_cfn_lint_passes_the_examples_and_every_feature(tmp_path, merged):
    templates = [merged / "parent.yaml", merged / "child.yaml"]
    for name in ("autoscaling", "head-node", "parallelcluster"):
        project = Project(tmp_path / name)
        project.run("build", REPOSITORY / "examples" / name)
        templates += project.out.glob("*.yaml")
    assert len(templates) == 6
    # Of the input: a mapping that only the child uses, and a launch configuration.
    cfn_lint(*templates, ignore="W7001,W3697")


def test_what_no_role_touches_keeps_its_meaning_and_order(project, merged):
    before, after = load(project.folder / "parent.yaml", merged / "parent.yaml")
    resources = after["Resources"]
    assert resources["Head"].pop("CreationPolicy") == {"ResourceSignal": {"Count": 1, "Timeout": "PT90S"}}
    assert resources["ComputeFleet"].pop("CreationPolicy")["ResourceSignal"]["Count"] == {"Ref": "Size"}
    assert resources.pop("ComputeFleetTerminatingdrain")["Condition"] == "IsProd"
    resources["Old"]["Properties"]["UserData"]["Fn::If"][1] = "nodecfg:old"
    del resources["Head"]["Metadata"], resources["Head"]["Properties"]["UserData"], resources["Child"]
    del resources["Launch"]["Properties"]["LaunchTemplateData"]["UserData"]
    assert json.dumps(after) == json.dumps(before)


def test_numbers_in_a_json_template_keep_their_spelling(project):
    node = '"Node": {"Type": "AWS::EC2::Instance", "Properties": {"ImageId": "ami-12345678"}}'
    project.write("t.json", '{"Metadata": {"Versions": [1.10, 1e3]}, "Resources": {' + node + "}}")
    out = project.build('import "std/cfn"\nrole r {\ndirectory("/a")\ntarget cfn.template("t.json", "Node")\n}')
    assert json.loads((out / "t.json").read_text(), parse_float=str)["Metadata"]["Versions"] == ["1.10", "1e3"]


def test_a_child_gets_what_only_its_parent_has(merged):
    parent, child = load(merged / "parent.yaml", merged / "child.yaml")
    stack = parent["Resources"]["Child"]
    assert stack["DependsOn"] == ["Old"]
    assert stack["Properties"]["Parameters"] == {
        "IsProdHolds": {"Fn::If": ["IsProd", "true", "false"]},
        "ComputeFleet": {"Fn::If": ["IsProd", {"Ref": "ComputeFleet"}, ""]},
        "Env": {"Ref": "Env"},
        "BucketArn": {"Fn::GetAtt": ["Bucket", "Arn"]},
        "Subnets": {"Fn::Join": [",", {"Ref": "Subnets"}]},
    }
    assert child["Parameters"].keys() == stack["Properties"]["Parameters"].keys()
    assert child["Mappings"] == parent["Mappings"]
    text = child["Resources"]["Drain"]["Properties"]["NotificationMetadata"]["Fn::Sub"][0]
    assert text == "${BucketArn} ${First} ${!Kept}"


def test_building_one_role_keeps_the_others_in_the_template(project, merged):
    whole = (merged / "parent.yaml").read_text()
    project.run("build", "main.nodecfg", "--role", "old")
    assert (merged / "parent.yaml").read_text() == whole


@pytest.mark.parametrize("options", ["", "gzip = true", 'stage = "s3://bucket/steps"'])
def test_a_deploy_time_value_arrives_whatever_it_holds(project, node, launch, options):
    value = every_piece()[-1]
    steps = """
        let value = cfn.ref("Value")
        file("/plain", "${Value} #{value}")
        file("/json", json({ value = value }))
        shell(sh"ran #{value} \\"$1\\"", args = [value])
    """
    data = launch(steps, options, Value=value)
    node.cloud.objects |= {f"bucket/steps/{file.name}": file.read_bytes() for file in project.out.glob("r/stage/*")}
    node.cloud.aws_metadata |= {
        "placement/region": "eu-west-1",
        "iam/security-credentials/": "role",
        "iam/security-credentials/role": json.dumps({"AccessKeyId": "a", "SecretAccessKey": "b", "Token": "c"}),
    }
    node.cloud_init(data)
    assert node.read("/plain") == "${Value} " + value
    assert json.loads(node.read("/json")) == {"value": value}
    assert node.calls("ran") == [["ran", value, value]]


def test_the_fragment_is_the_value_of_a_property(project, node):
    out = project.build('import "std/cfn"\nrole r {\nfile("/a", cfn.stack_name)\ntarget cfn.user_data()\n}')
    node.cloud_init(user_data({"Properties": {"UserData": json.loads((out / "r/user-data.json").read_text())}}))
    assert node.read("/a") == "shop"


def test_a_hidden_parameter_is_a_secret(node, launch):
    run = node.cloud_init(launch('file("/password", cfn.ref("Password"))', Password="hunter2"))
    assert (node.read("/password"), node.mode("/password")) == ("hunter2", "0600")
    assert "hunter2" not in run.output


def test_a_failure_above_the_signal_is_signalled(node, launch):
    node.cloud_init(launch(f'shell(sh"false; true")\ncfn.signal("Web", stack = {STACK})'), status=None)
    assert signals(node) == [("Web", "FAILURE")]


def test_a_refused_signal_changes_nothing(node, launch):
    data = launch(f'cfn.signal("Web", stack = {STACK})')
    node.cloud.answers.clear()
    node.cloud.answers["nothing"] = ""
    assert "an exit hook failed" in node.cloud_init(data).output
    assert signals(node)[0] == ("Web", "SUCCESS")
    assert node.status()["status"] == 0


def test_config_sets_run_in_written_order_beside_the_users_own(node, launch):
    own = {"AWS::CloudFormation::Init": {"config": {"commands": {"own": {"command": "ran own"}}}}}

    def steps(version):
        return f"""
            hook app on cfn.config_set() {{
              shell(sh"id app || useradd app")
              file("/etc/app", "{version}", owner = "app")
              for n in range(1, 12) {{ shell(sh"ran #{{n}} 7 7") }}
            }}
            cfn.init("Web", ["default", "app"], {STACK})
            cfn.hup({STACK})
            hook again on cfn.update("Web") {{ cfn.init("Web", ["app"], {STACK}) }}
        """

    data = launch(steps(1), metadata=own)
    node.cloud_init(data)
    assert node.calls("ran") == [["ran", "own"], *(["ran", str(n), "7", "7"] for n in range(1, 12))]
    poll(node)
    assert launch(steps(2), metadata=own) == data
    poll(node)
    assert node.read("/etc/app") == "2"


def test_the_helpers_folder_is_looked_in_first(node, launch):
    node.stub("/opt/tools/cfn-signal")
    node.cloud_init(launch('cfn.install()\ncfn.signal("Web", stack = { bin = "/opt/tools" })'))
    [call] = node.calls("cfn-signal")
    assert re.fullmatch(r"--stack arn:\S+ --resource Web --region eu-west-1 --exit-code 0", " ".join(call[1:]))


def test_properties_under_a_condition_get_user_data_in_both_branches(project):
    web = INSTANCE | {"Properties": {"Fn::If": ["IsBig", {"InstanceType": "m7i.large"}, {}]}}
    project.write("stack.json", json.dumps({"Resources": {"Web": web}}))
    out = project.build('import "std/cfn"\nrole r {\nfile("/a", "")\ntarget cfn.template("./stack.json", "Web")\n}')
    _, big, small = json.loads((out / "stack.json").read_text())["Resources"]["Web"]["Properties"]["Fn::If"]
    assert big == {"InstanceType": "m7i.large", "UserData": small["UserData"]}

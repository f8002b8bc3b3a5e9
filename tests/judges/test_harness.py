"""The harness keeps its own promises, which the other tests lean on."""

from pathlib import Path


def test_a_node_has_only_loopback_and_changes_nothing_here(node):
    assert node.run("touch /etc/made-on-a-node; ip -brief link | cut -d' ' -f1").output == "lo\n"
    assert node.exists("/etc/made-on-a-node")
    assert not Path("/etc/made-on-a-node").exists()


def test_stubs_record_their_arguments(node):
    node.stub("systemctl", "/opt/tool", then="[[ $1 != fail ]]")
    node.run("systemctl 'a b' ''; /opt/tool fail", status=1)
    assert node.calls() == [["systemctl", "a b", ""], ["tool", "fail"]]


def test_the_mock_cloud_wants_what_the_real_ones_want(node):
    node.cloud.aws_metadata["instance-id"] = "i-7"
    node.cloud.gce_metadata["instance/name"] = "vm"
    node.cloud.objects["bucket/a/b"] = b"object"
    node.cloud.outages["/o/"] = 1
    run = node.run("""
        get() { curl -s -w ' %{http_code}\n' "$@"; }
        aws=$AWS_EC2_METADATA_SERVICE_ENDPOINT/latest gce=$GCE_METADATA_HOST/computeMetadata/v1
        token=$(curl -s -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$aws/api/token")
        get "$aws/meta-data/instance-id"
        get -H "X-aws-ec2-metadata-token: $token" "$aws/meta-data/instance-id"
        get "$gce/instance/name"
        get -H 'Metadata-Flavor: Google' "$gce/instance/name"
        get "$AWS_ENDPOINT_URL/bucket/a/b"
        for _ in 1 2; do get "$STORAGE_EMULATOR_HOST/storage/v1/b/bucket/o/a%2Fb?alt=media"; done
    """)
    assert run.output.splitlines() == [" 401", "i-7 200", " 403", "vm 200", "object 200", "try again 503", "object 200"]
    assert node.cloud.requests()[0]["method"] == "PUT"


def test_a_role_boots_both_ways(project, node):
    out = project.build('role r { shell(sh"echo booted >>/var/boots.log") }')
    node.boot(out / "r/startup.sh")
    assert "WARNING" not in node.cloud_init(out / "r/user-data").output
    assert node.read("/var/boots.log") == "booted\n" * 2

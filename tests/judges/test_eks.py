"""EKS user data, in cloud-init, PowerShell, and Python's MIME, YAML and TOML readers."""

import email
import tomllib

import pytest
import yaml

from harness.launch import launch
from harness.systemd import fake_systemd, verify_units
from harness.text import awkward_texts, every_piece, literal
from harness.windows import Windows

ENDPOINT, AUTHORITY = "https://A1.gr7.eu-west-1.eks.amazonaws.com", "LS0t+/8="
KUBELET = """{
  labels = { "corp.io/pool" = "gpu", spot = "no" }
  taints = [{ key = "corp.io/gpu", effect = "NoSchedule" }, { key = "corp.io/gpu", value = "1", effect = "NoExecute" }]
  max_pods = 58
  extra_dns = ["169.254.20.10"]
}"""
IDENTITY = [
    "--node-labels=corp.io/pool=gpu,spot=no",
    "--register-with-taints=corp.io/gpu=:NoSchedule,corp.io/gpu=1:NoExecute",
]
RANGES = pytest.mark.parametrize(("cidr", "dns"), [("192.168.0.0/16", "192.168.0.10"), ("fd00:1::/108", "fd00:1::a")])


@pytest.fixture(params=["known", "references"])
def joining(request, project):
    """Builds steps that use `cluster`, whose name, endpoint and CA are known or are references."""

    def build(steps, cidr="192.168.0.0/16"):
        values = {"Cluster": "1e3", "Cluster.Endpoint": ENDPOINT, "Cluster.CertificateAuthorityData": AUTHORITY}
        fields = [literal(value) for value in values.values()]
        if request.param == "references":
            fields = ['cfn.ref("Cluster")', *(f'cfn.attr("Cluster", "{name[8:]}")' for name in list(values)[1:])]
        cluster = "name = {}, endpoint = {}, certificate_authority = {}".format(*fields)
        declarations = f'import "std/eks"\nlet cluster = {{ {cluster}, service_cidr = "{cidr}" }}'
        if request.param == "references":
            return launch(project, steps, values, declarations)
        return project.user_data(steps, declarations).read_bytes().decode()

    return build


def managed(project, steps):
    return (project.build(f'import "std/eks"\nrole r {{\n{steps}\n}}') / "r/user-data").read_bytes().decode()


def parts(user_data):
    message = email.message_from_string(user_data)
    assert not [defect for part in message.walk() for defect in part.defects]
    return message.get_payload()


def node_specs(user_data):
    found = [part for part in parts(user_data) if part.get_content_type() == "application/node.eks.aws"]
    configs = [yaml.safe_load(part.get_payload(decode=True)) for part in found]
    assert all((config["apiVersion"], config["kind"]) == ("node.eks.aws/v1alpha1", "NodeConfig") for config in configs)
    return [config["spec"] for config in configs]


@RANGES
def test_al2_joins_between_the_steps(joining, node, cidr, dns):
    steps = f"""
        environment({{ STAGE = "é" }})
        shell(sh"echo before >>/srv/order")
        eks.al2(cluster, {KUBELET}, ["--local-disks", "raid0", "--kubelet-extra-args", "--v=2"])
        shell(sh"echo after >>/srv/order")
        """
    node.stub("/etc/eks/bootstrap.sh", then='echo "$STAGE" >>/srv/order')
    assert "WARNING" not in node.cloud_init(joining(steps, cidr)).output
    [[_, name, *words]] = node.calls()
    family = "ipv6" if ":" in cidr else "ipv4"
    flags = [*IDENTITY, "--max-pods=58", f"--cluster-dns={dns},169.254.20.10", "--v=2"]
    assert (name, node.read("/srv/order")) == ("1e3", "before\né\nafter\n")
    assert dict(zip(words[::2], words[1::2], strict=True)) == {
        "--apiserver-endpoint": ENDPOINT,
        "--b64-cluster-ca": AUTHORITY,
        "--ip-family": family,
        f"--service-{family}-cidr": cidr,
        "--dns-cluster-ip": dns,
        "--use-max-pods": "false",
        "--local-disks": "raid0",
        "--kubelet-extra-args": " ".join(flags),
    }


@RANGES
def test_al2023_has_the_same_settings(joining, cidr, dns):
    spec = """{
      kubelet = { config = { shutdownGracePeriod = "30s" }, flags = ["--v=2"] }
      instance = { localStorage = { strategy = "RAID0" } }
      containerd = { config = toml({ plugins = { "io.cri" = { a = true } } }) }
    }"""
    [found] = node_specs(joining(f"eks.al2023(cluster, {KUBELET}, {spec})", cidr))
    assert tomllib.loads(found.pop("containerd")["config"]) == {"plugins": {"io.cri": {"a": True}}}
    assert found == {
        "cluster": {"name": "1e3", "apiServerEndpoint": ENDPOINT, "certificateAuthority": AUTHORITY, "cidr": cidr},
        "kubelet": {
            "config": {"maxPods": 58, "clusterDNS": [dns, "169.254.20.10"], "shutdownGracePeriod": "30s"},
            "flags": [*IDENTITY, "--v=2"],
        },
        "instance": {"localStorage": {"strategy": "RAID0"}},
    }


@RANGES
def test_bottlerocket_has_the_same_settings_in_one_table(joining, cidr, dns):
    settings = '{ kubernetes = { "pod-pids-limit" = 9, "node-labels" = { "a.io/b" = "c" } }, motd = "hi" }'
    assert tomllib.loads(joining(f"eks.bottlerocket(cluster, {KUBELET}, {settings})", cidr))["settings"] == {
        "motd": "hi",
        "kubernetes": {
            "cluster-name": "1e3",
            "api-server": ENDPOINT,
            "cluster-certificate": AUTHORITY,
            "cluster-dns-ip": [dns, "169.254.20.10"],
            "max-pods": 58,
            "pod-pids-limit": 9,
            "node-labels": {"corp.io/pool": "gpu", "spot": "no", "a.io/b": "c"},
            "node-taints": {"corp.io/gpu": [":NoSchedule", "1:NoExecute"]},
        },
    }


def test_windows_joins_between_the_steps(joining, node):
    steps = f"""
        powershell(ps"Record before")
        eks.windows(cluster, {KUBELET}, ["-ExcludedSnatCIDRs", "10.1.0.0/16,10.2.0.0/16"])
        powershell(ps"Record after")
        """
    windows = Windows(node)
    # The script answers for the programs that it runs.
    windows.stub_bootstrap(then="/bin/false")
    windows.boot(joining(steps))
    options = {
        "EKSClusterName": "1e3",
        "APIServerEndpoint": ENDPOINT,
        "Base64ClusterCA": AUTHORITY,
        "ServiceCIDR": "192.168.0.0/16",
        "DNSClusterIP": "192.168.0.10",
        "ExcludedSnatCIDRs": ["10.1.0.0/16", "10.2.0.0/16"],
        "KubeletExtraArgs": " ".join([*IDENTITY, "--max-pods=58", "--cluster-dns=192.168.0.10,169.254.20.10"]),
    }
    assert windows.records() == [["before"], [options], ["after"]]


@pytest.mark.parametrize(("failure", "status"), [("throw 'no'", 1), ("exit 7", 7)])
def test_a_failed_join_stops_windows(joining, node, failure, status):
    windows = Windows(node)
    windows.stub_bootstrap(then=failure)
    windows.boot(joining('eks.windows(cluster)\npowershell(ps"Record after")'), status)
    assert (len(windows.records()), windows.status()["failed_step"]) == (1, "join the cluster")


def test_the_dns_address_can_be_replaced(joining, node):
    toml = joining('eks.bottlerocket(cluster, settings = { kubernetes = { "cluster-dns-ip" = "169.254.20.10" } })')
    assert tomllib.loads(toml)["settings"]["kubernetes"]["cluster-dns-ip"] == "169.254.20.10"
    node.stub("/etc/eks/bootstrap.sh")
    node.cloud_init(joining('eks.al2(cluster, bootstrap_args = ["--dns-cluster-ip", "169.254.20.10"])'))
    [call] = node.calls()
    assert "169.254.20.10" in call and "192.168.0.10" not in call


def test_parts_stand_around_the_node_config_and_run_in_order(joining, node):
    user_data = joining(
        r"""
        for n in range(0, 11) { part(sh"echo #{n} >>/srv/order") }
        part("#cloud-config\nbootcmd: [pwd]\n", filename = "a.yaml", merge_type = "list(append)")
        eks.al2023(cluster)
        # allow: runs-before-join
        part(sh"echo ツ >>/srv/order", content_type = "text/x-shellscript")
        """
    )
    config, joins, _ = parts(user_data)[11:]
    assert (config.get_filename(), config["X-Merge-Type"]) == ("a.yaml", "list(append)")
    assert joins.get_content_type() == "application/node.eks.aws"
    warnings = [line for line in node.cloud_init(user_data).output.splitlines() if "WARNING" in line]
    assert all("application/node.eks.aws" in line for line in warnings)
    assert node.read("/srv/order").split() == [*map(str, range(11)), "ツ"]


@pytest.mark.parametrize(("platform", "boundary"), [("al2", "//"), ("al2023", "MIMEBOUNDARY")])
def test_a_managed_group_gets_mime_that_starts_nothing(project, node, platform, boundary):
    user_data = managed(project, f'file("/srv/made", "a")\neks.{platform}(null)')
    assert email.message_from_string(user_data).get_boundary() == boundary
    assert [part.get_content_type() for part in parts(user_data)] == ["text/x-shellscript"]
    node.stub("/etc/eks/bootstrap.sh", "nodeadm")
    assert "WARNING" not in node.cloud_init(user_data).output
    assert (node.read("/srv/made"), node.calls()) == ("a", [])


def test_a_managed_group_with_nothing_to_say_gets_nothing(project):
    for platform in ("al2", "al2023", "bottlerocket", "windows"):
        assert managed(project, f"eks.{platform}(null)") == ""


def test_settings_keep_any_text(project):
    texts = [*every_piece(), *awkward_texts("eks", 60)]
    values = f"[{', '.join(map(literal, texts))}]"
    assert node_specs(
        managed(project, f"eks.al2023(null, spec = {{ kubelet = {{ config = {{ a = {values} }} }} }})")
    ) == [{"kubelet": {"config": {"a": texts}}}]
    texts = [text for text in texts if '"' not in text] + ['say "hi"']
    settings = f'{{ pki = {{ "a.b" = {{ data = [{", ".join(map(literal, texts))}] }} }} }}'
    toml = managed(project, f"eks.bottlerocket(null, settings = {settings})")
    assert tomllib.loads(toml) == {"settings": {"pki": {"a.b": {"data": texts}}}}
    # EKS takes no quoted key in a header, and no escaped quote.
    assert toml.startswith("[settings.pki]\n") and "'say \"hi\"'" in toml


def test_joined_waits_for_kubelet(project, node):
    fake_systemd(node)
    steps = 'eks.al2023(null)\nhook label on eks.joined() { shell(sh"cp /srv/polls /srv/ran") }'
    node.cloud_init(managed(project, steps))
    verify_units(node)
    assert node.exists("/etc/systemd/system/multi-user.target.wants/nodecfg-label.service")
    # cloud-init must end before kubelet can start.
    assert node.calls()[-1] == ["systemctl", "start", "--no-block", "nodecfg-label.service"]
    assert not node.exists("/srv/ran")
    node.stub("sleep")
    node.stub("systemctl", then='echo "$*" >>/srv/polls; (($(wc -l </srv/polls) == 3))')
    node.run(
        node.read("/etc/systemd/system/nodecfg-label.service").partition("ExecStart")[2].lstrip(" =").split("\n")[0]
    )
    assert node.read("/srv/ran") == "is-active --quiet kubelet.service\n" * 3

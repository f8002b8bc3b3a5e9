"""User data, booted by the real cloud-init."""

import pytest

from harness.text import awkward_texts, every_piece, literal


def boot_cleanly(node, user_data, **options):
    """cloud-init drops a part that it cannot read with no more than a warning."""
    output = node.cloud_init(user_data, **options).output
    assert "WARNING" not in output, output


@pytest.mark.parametrize("options", ["", "gzip = true", 'boundary = "//"'])
def test_parts_run_in_written_order_and_keep_their_text(project, node, options):
    user_data = project.user_data(
        r"""
        part("#cloud-boothook\n#!/bin/sh\necho boothook é >>/srv/order.log\n", content_type = "text/cloud-boothook")
        for n in range(1, 11) {
          part("#!/bin/sh\necho #{n} >>/srv/order.log\n", content_type = "text/x-shellscript")
        }
        shell(sh"echo steps é ツ >>/srv/order.log")
        part("#!/bin/sh\necho last é ツ >>/srv/order.log\n")
        file("/srv/boundary", "a\n--MIMEBOUNDARY\n--MIMEBOUNDARY--\nb\n")
        """,
        options=options,
    )
    boot_cleanly(node, user_data)
    order = ["boothook é", *map(str, range(1, 11)), "steps é ツ", "last é ツ"]
    assert node.read("/srv/order.log").splitlines() == order
    assert node.read("/srv/boundary") == "a\n--MIMEBOUNDARY\n--MIMEBOUNDARY--\nb\n"


def test_cloud_configs_are_merged_and_their_values_arrive(project, node):
    texts = every_piece() + awkward_texts("cloud-config", 40)
    user_data = project.user_data(
        f"""
        let texts = [{", ".join(map(literal, texts))}]
        cloud_config({{ users = [{{ name = "app" }}], runcmd = [["record", ...texts]] }})
        cloud_config({{
          write_files = [
            {{ path = "/srv/all", content = texts.join("|"), permissions = "0640", owner = "app", defer = true }},
          ]
          runcmd = ["record second"]
        }})
        shell(sh"cp /srv/all /tmp/copy", user = "app")
        """
    )
    node.stub("record")
    boot_cleanly(node, user_data)
    assert node.calls() == [["record", *texts], ["record", "second"]]
    assert (node.read("/tmp/copy"), node.mode("/srv/all")) == ("|".join(texts), "0640")


def test_a_failed_step_fails_cloud_init(project, node):
    user_data = project.user_data("""
        shell(sh"exit 3", name = "broken")
        hook end on exit() { shell(sh"echo $NODECFG_STATUS >/srv/status") }
    """)
    assert "FAILED: broken" in node.cloud_init(user_data, status=1).output
    assert (node.read("/srv/status"), node.status()["failed_step"]) == ("3\n", "broken")


def test_a_background_child_does_not_hold_cloud_init(project, node):
    boot_cleanly(node, project.user_data('shell(sh"sleep 987 &")'))
    assert node.status()["status"] == 0


def test_a_role_with_nothing_to_carry_boots(project, node):
    user_data = project.user_data("")
    assert user_data.read_bytes() == b""
    boot_cleanly(node, user_data)

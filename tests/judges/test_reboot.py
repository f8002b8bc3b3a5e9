"""`reboot()`, under a boot like GCE's and under the real cloud-init."""

import pytest

from harness import shellcheck

PER_BOOT = "/var/lib/cloud/scripts/per-boot/nodecfg-r"
STATE = "/var/lib/nodecfg/r"
NOTE = 'runner note(word: String) { shell(sh"echo #{word} >>/srv/log") }'
END = 'hook end on exit() { shell(sh"echo end:$NODECFG_STATUS >>/srv/log", once = true) }'
ONCE = f'note("a")\nreboot()\nnote("b")\n{END}'


@pytest.fixture(autouse=True)
def restarts(node):
    node.stub("systemctl", "shutdown")


def news(node):
    """What the steps have noted since the last call."""
    words = node.read("/srv/log").split()
    node.write("/srv/log", "")
    return words


def test_the_next_boot_goes_on_and_the_third_starts_from_the_top(boot, node):
    boot(ONCE, NOTE)
    assert news(node) == ["a"] and not node.exists(f"{STATE}/status.json")
    boot(ONCE, NOTE)
    assert news(node) == ["b", "end:0"] and node.status()["status"] == 0
    boot(ONCE, NOTE)
    assert news(node) == ["a", "b"]
    assert node.calls() == [["systemctl", "reboot"]]


@pytest.mark.parametrize("options", ["", "gzip = true", 'stage = "gs://bucket"'])
def test_cloud_init_goes_on_through_two_reboots(project, node, options):
    user_data = project.user_data(f'note("first")\nreboot()\n{ONCE}', NOTE, options)
    node.cloud.objects = {f"bucket/{path.name}": path.read_bytes() for path in project.out.glob("r/stage/*")}
    for words, is_pending in [(["first"], True), (["a"], True), (["b", "end:0"], False), ([], False)]:
        assert "WARNING" not in node.cloud_init(user_data).output
        assert (news(node), node.exists(PER_BOOT)) == (words, is_pending)
        node.cloud.objects = {"bucket/emptied": b""}
    assert len(node.calls()) == 2


def test_a_failure_after_the_reboot_fails_cloud_init_once(project, node):
    user_data = project.user_data(f'reboot()\nshell(sh"exit 3")\n{END}')
    for status in (0, 1, 0):
        node.cloud_init(user_data, status)
    assert news(node) == ["end:3"]


def test_the_environment_and_the_work_folder_are_kept_and_private(boot, node):
    steps = """
        environment({ FIRST = capture(sh"cat /srv/seed") })
        file(".kept", "file")
        reboot()
        environment({ SECOND = "it's" })
        reboot()
        shell(sh"echo \\"$FIRST $SECOND $(cat .kept)\\" >/srv/log")
    """
    for seed in ("old", "new"):
        node.write("/srv/seed", seed)
        boot(steps)
        assert node.mode(f"{STATE}/resume") == "0700"
    boot(steps)
    assert news(node) == ["old", "it's", "file"] and not node.exists(f"{STATE}/resume")


@pytest.mark.parametrize(
    ("flags", "boots"),
    [
        ("outer inner", [["in"], ["inner", "outer"], ["last"]]),
        ("outer", [["in", "not-inner", "outer"], ["last"]]),
        ("", [["out"], ["else", "last"]]),
    ],
)
def test_a_run_goes_on_in_its_branch_though_the_condition_has_changed(boot, node, flags, boots):
    steps = """
        if sh"test -e /srv/outer" {
          note("in")
          if sh"test -e /srv/inner" { reboot()
            note("inner") } else { note("not-inner") }
          note("outer")
          reboot()
        } else {
          note("out")
          reboot()
          note("else")
        }
        note("last")
    """
    node.run(f"cd /srv; for flag in {flags}; do touch $flag; done")
    for words in boots:
        boot(steps, NOTE)
        assert news(node) == words
        node.run("rm -f /srv/outer /srv/inner" if flags else "touch /srv/outer")


def test_a_changed_script_starts_from_the_top_and_does_not_reboot_again(boot, node):
    boot(ONCE, NOTE)
    boot(f'note("new")\n{ONCE}', NOTE)
    assert news(node) == ["a", "new", "a", "b", "end:0"] and len(node.calls()) == 1


@pytest.mark.parametrize("second", [ONCE, f'note("new")\n{ONCE}'], ids=["same", "changed"])
def test_a_rerun_before_the_restart_only_asks_again(project, node, second):
    node.write("/srv/second", project.script(second, NOTE), 0o700)
    node.run(f"{node.install(project.script(ONCE, NOTE))} && /srv/second")
    assert news(node) == ["a"] and len(node.calls()) == 2
    node.run("/srv/second")
    assert news(node)[-2:] == ["b", "end:0"]


def test_the_per_boot_script_outlasts_a_rerun_before_the_restart(project, node):
    node.write("/var/lib/cloud/script", project.script(ONCE, NOTE), 0o700)
    node.run(f"/var/lib/cloud/script && {PER_BOOT}")
    shellcheck(node.path(PER_BOOT))
    node.run(PER_BOOT)
    assert news(node) == ["a", "b", "end:0"]


def test_shutdown_stands_in_for_systemctl(boot, node):
    node.stub("systemctl", then="exit 1")
    boot(ONCE, NOTE)
    assert node.calls("shutdown") == [["shutdown", "-r", "now"]] and news(node) == ["a"]


def test_a_refused_restart_fails_the_run_and_one_by_hand_goes_on(boot, node):
    node.stub("systemctl", "shutdown", then="exit 5")
    assert "hook failed" not in boot(ONCE, NOTE, status=5).output
    assert news(node) == ["a", "end:5"] and node.status()["failed_step"] == "reboot"
    boot(ONCE, NOTE)
    assert news(node) == ["b"] and node.status()["status"] == 0


def test_the_signal_of_the_shutdown_is_not_the_end(boot, node):
    node.stub("systemctl", then='kill "$PPID"')
    boot(ONCE, NOTE)
    assert news(node) == ["a"]


def test_an_image_taken_before_the_restart_starts_afresh(boot, node):
    boot(ONCE, NOTE)
    node.write("/etc/machine-id", "another\n")
    boot(ONCE, NOTE)
    assert news(node) == ["a", "a"] and len(node.calls()) == 2

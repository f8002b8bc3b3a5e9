"""Hook programs, which the node puts together and a trigger runs later."""

import pytest

from harness import shellcheck

# Leaves the program where a test can find it.
TRIGGER = 'runner manual(h: Hook) { link("/srv/#{h.name}", h.command) }'
AS_DAEMON = "runuser -u daemon -- "


def test_a_hook_runs_only_when_fired_and_has_every_kind_of_step(node, boot):
    boot(
        '''
        hook h on manual() {
          directory("/srv/d", mode = "0750")
          file("/srv/d/f", """
            it's $HOME
            EOF
            """)
          block("/srv/d/b", "n", "inner")
          link("/srv/d/l", "f")
          environment({ A = "a" })
          if sh"test -e /srv/d/l" { shell(sh"echo $A >>/tmp/h.log", user = "daemon", once = true, retries = 1) }
          shell(sh"exit 3", ignore_failure = true)
        }
        ''',
        TRIGGER,
    )
    assert not node.exists("/srv/d")
    shellcheck(node.path(str(node.path("/srv/h").readlink())), severity="error")
    node.run("env -i /srv/h && env -i /srv/h")
    assert (node.read("/srv/d/l"), node.read("/tmp/h.log")) == ("it's $HOME\nEOF\n", "a\n")
    assert "\ninner\n" in node.read("/srv/d/b")


def test_a_failed_hook_leaves_the_boots_status_and_exit_hooks_alone(node, boot):
    boot(
        """
        hook h on manual() { shell(sh"exit 6", name = "inner") }
        hook end on exit() { shell(sh"echo x >>/srv/exits.log") }
        """,
        TRIGGER,
    )
    assert "FAILED: inner" in node.run("/srv/h", status=6).output
    assert (node.status()["status"], node.read("/srv/exits.log")) == (0, "x\n")


def test_the_boot_and_its_exit_hooks_can_fire_a_hook(node, boot):
    boot(
        """
        hook h on manual() { shell(sh"echo x >>/srv/runs.log") }
        shell(sh"/srv/h", timeout = "1m")
        hook end on exit() { shell(sh"/srv/h", timeout = "1m") }
        """,
        TRIGGER,
    )
    assert node.read("/srv/runs.log") == "x\nx\n"


def test_a_hook_keeps_text_that_is_not_ascii(node, boot):
    steps = 'file("/srv/é", "ツ\'\\\\ 😀\\n")\nshell(sh"word=ツ; echo ${#word} $word >/srv/seen")'
    boot(f"hook h on manual() {{\n{steps}\n}}", TRIGGER)
    node.run("env -i /srv/h")
    assert (node.read("/srv/é"), node.read("/srv/seen")) == ("ツ'\\ 😀\n", "1 ツ\n")


def test_the_environment_is_saved_for_hooks(node, boot):
    hooks = """
        hook h on manual() { shell(sh"echo \\"${A:-none} ${B:-none}\\" >/srv/seen") }
        hook other on manual() { environment({ B = "other" }) }
        hook end on exit() { shell(sh"echo \\"${A:-none}\\" >/srv/at-exit") }
    """
    boot(hooks + 'environment({ A = "it\'s\\né #{capture(sh"echo late")}" })', TRIGGER)
    node.run("env -i /srv/other && env -i /srv/h")
    assert (node.read("/srv/seen"), node.read("/srv/at-exit")) == ("it's\né late none\n", "it's\né late\n")
    assert node.mode("/var/lib/nodecfg/r/environment") == "0600"

    boot(hooks, TRIGGER)
    node.run("/srv/h")
    assert node.read("/srv/seen") == "none none\n"


def test_late_values_are_computed_afresh_in_each_run(node, boot):
    boot(
        """
        let value = capture(sh"echo x >>/srv/count.log; wc -l </srv/count.log")
        file("/srv/boot", value)
        hook h on manual() {
          file("/srv/a.json", json({ n = value }))
          file("/srv/b", value)
        }
        """,
        TRIGGER,
    )
    node.run("/srv/h && /srv/h")
    assert (node.read("/srv/boot"), node.read("/srv/b")) == ("1", "3")
    assert '"3"' in node.read("/srv/a.json")


def test_another_user_can_run_a_hook(node, boot):
    boot(
        """
        hook h on manual() {
          shell(sh"echo $(id -un) $HOME #{capture(sh"echo late")} >>/tmp/seen.log", once = true)
        }
        """,
        TRIGGER,
    )
    node.run(f"{AS_DAEMON} env -i /srv/h && {AS_DAEMON} /srv/h")
    assert node.read("/tmp/seen.log") == "daemon /usr/sbin late\n"


def test_a_hook_that_another_user_runs_can_write_that_users_files(node, boot):
    boot('hook h on manual() { file("/tmp/f", "x", owner = "daemon")\nblock("/tmp/b", "n", "x") }', TRIGGER)
    node.run(f"{AS_DAEMON} /srv/h")
    assert node.run("stat -c %U /tmp/f /tmp/b").output == "daemon\ndaemon\n"


def test_a_hook_that_writes_a_private_file_is_private(node, boot):
    boot('hook h on manual() { file("/srv/key", "private", mode = "0600") }', TRIGGER)
    assert node.run(f"{AS_DAEMON} cat /srv/h", status=None).status == 1


def test_runs_of_a_hook_take_turns(node, boot):
    boot('hook h on manual() { shell(sh"echo in >>/srv/t.log; sleep 0.2; echo out >>/srv/t.log") }', TRIGGER)
    node.run("/srv/h & /srv/h & wait")
    assert node.read("/srv/t.log") == "in\nout\n" * 2


@pytest.mark.parametrize("prefix", ["", "setpriv --reuid daemon "])
def test_sigterm_ends_a_hook(node, boot, prefix):
    boot('hook h on manual() { shell(sh"touch /tmp/started; sleep 987", name = "slow") }', TRIGGER)
    assert "FAILED: slow" in node.interrupt(f"{prefix}/srv/h", when="/tmp/started").output

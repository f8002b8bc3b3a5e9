"""Values that the node finds out, and secrets."""

import pytest

SECRET = 'let secret = capture(sh"printf hunter%s 2", secret = true)'


def test_a_value_is_computed_once_when_it_is_first_needed(node, boot):
    steps = """
        file("/srv/source", " a\\n\\nb \\n\\n")
        file("/srv/a", "[#{value}]")
        shell(sh"printf %s #{value} $1 >/srv/b", args = [value])
        link("/srv/c", value)
        block("/srv/d", "n", value)
        if sh"false" { file("/srv/e", unneeded) }
    """
    values = """
        let value = capture(sh"echo x >>/srv/count.log; echo noise >&2; cat /srv/source")
        let unneeded = capture(sh"exit 1")
    """
    boot(steps, values)
    assert (node.read("/srv/a"), node.read("/srv/b")) == ("[ a\n\nb ]", " a\n\nb ab")
    assert str(node.path("/srv/c").readlink()) == " a\n\nb "
    assert "\n a\n\nb \n" in node.read("/srv/d")
    assert node.read("/srv/count.log") == "x\n"
    boot(steps, values)
    assert node.read("/srv/count.log") == "x\nx\n"


def test_values_can_be_made_from_values(node, boot):
    boot('let a = capture(sh"echo \\"it\'s\\"")\nfile("/srv/f", capture(sh"echo #{a} #{capture(sh"echo #{a}")}"))')
    assert node.read("/srv/f") == "it's it's"


@pytest.mark.parametrize(
    "step",
    [
        'file("/srv/made", broken)',
        'file("/srv/made", json({ a = broken }))',
        'link("/srv/made", broken)',
        'shell(sh"touch /srv/made #{broken}")',
        'shell(sh"touch /srv/made", env = { A = broken }, retries = 1)',
        'environment({ A = broken })\nfile("/srv/made", "")',
        'if sh"test #{broken}" { file("/srv/made", "") } else { file("/srv/made", "") }',
        'file("/srv/made", capture(sh"echo #{broken}"))',
    ],
)
def test_a_value_that_fails_fails_its_step(node, boot, step):
    boot(step, 'let broken = capture(sh"echo half; (exit 8); echo rest")', status=8)
    assert not node.exists("/srv/made")


def test_a_background_child_of_a_capture_does_not_hang_the_run(node, boot):
    boot('file("/srv/f", capture(sh"sleep 987 & echo value"))')
    assert node.read("/srv/f") == "value"


def test_a_value_may_be_larger_than_a_command_line(node, boot):
    boot("""
        let large = capture(sh"seq 60000")
        file("/srv/f", large)
        shell(sh"printf '%s\\n' #{large} | cmp - <(seq 60000)")
    """)
    assert node.read("/srv/f").endswith("\n60000")


def test_a_newline_cannot_add_a_line_to_an_ini_file(node, boot):
    run = boot('file("/srv/a.conf", ini({ main = { key = capture(sh"seq 2") } }))', status=1)
    assert "newline" in run.output
    assert not node.exists("/srv/a.conf")


def test_files_with_secrets_are_private(node, boot):
    boot(
        """
        file("/srv/text", "key=#{secret}")
        file("/srv/data", json({ key = secret }))
        file("/srv/derived", capture(sh"echo #{secret} | base64"))
        file("/srv/program", sh"echo #{secret}")
        file("/srv/chosen", secret, mode = "0640")
        block("/srv/block", "n", secret)
        """,
        SECRET,
    )
    names = ("text", "data", "derived", "program", "chosen", "block")
    assert [node.mode(f"/srv/{name}") for name in names] == ["0600", "0600", "0600", "0700", "0640", "0600"]
    assert node.read("/srv/text") == "key=hunter2"


def test_a_secret_is_on_no_command_line_console_or_leftover_file(node, boot):
    spy = "cat /proc/[0-9]*/cmdline >>/judge/seen$UID.log || :"
    run = boot(
        f"""
        shell(sh"test -n #{{secret}}; {spy}")
        shell(sh"test -n $S; {spy}", env = {{ S = secret }}, user = "daemon", timeout = "1m", retries = 1)
        shell(sh"test -n #{{secret}}", user = "daemon", once = true)
        shell(sh"test -z #{{secret}}")
        """,
        SECRET,
        status=1,
    )
    command_lines = "".join((node.shared / f"seen{user}.log").read_text() for user in (0, 1))
    assert "runuser" in command_lines
    assert "hunter2" not in command_lines + run.output
    assert node.run("grep -rl hunter2 /var/lib/nodecfg /var/log /var/startup-script /tmp", status=None).output == ""


def test_other_users_cannot_read_a_secret_during_the_run(node, boot):
    boot(
        """
        environment({ S = secret })
        shell(sh"test -n #{secret}; runuser -u daemon -- grep -rls hunter[2] /var/lib/nodecfg /tmp >/srv/found || :")
        """,
        SECRET,
    )
    assert node.read("/srv/found") == ""

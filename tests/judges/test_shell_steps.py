"""The steps `shell` and `environment`, and branches that the node decides."""

import pytest

COUNT = 'sh"echo x >>/srv/runs.log"'


def runs(node):
    return node.read("/srv/runs.log").count("x")


@pytest.mark.parametrize(("script", "status"), [("false; true", 1), ("(exit 4) | cat", 4), ("echo $UNSET; true", 1)])
def test_scripts_are_strict_unless_told_otherwise(boot, script, status):
    assert boot(f'shell(sh"{script}")', status=None).status == status
    assert boot(f'shell(sh"{script}", strict = false)', status=None).status == 0


def test_a_script_with_an_interpreter_runs_as_written(node, boot):
    boot('''
        shell(sh"""

          #!/bin/sh
          false
          echo "${BASH_VERSION:-dash}" #{"a b"} >/srv/sh
          """)
        shell(sh"""
          #!/usr/bin/env python3
          import os, sys
          print(sys.argv[1:], os.environ["K"], file=open("/srv/python", "w"))
          """, args = ["a b", "", "X=1"], env = { K = "$v=1" })
    ''')
    assert (node.read("/srv/sh"), node.read("/srv/python")) == ("dash a b\n", "['a b', '', 'X=1'] $v=1\n")


def test_steps_are_separate_processes(node, boot):
    boot(f"""
        shell(sh"cd /etc; export A=1; umask 077; exit 0", env = {{ B = "1" }})
        shell(sh"echo ${{A:-}}${{B:-}} $(umask) ${{PWD##*/}} >/srv/seen")
        shell({COUNT})
        shell({COUNT})
    """)
    assert (node.read("/srv/seen"), runs(node)) == ("0022 work\n", 2)


def test_cwd(node, boot):
    boot('directory("sub")\nshell(sh"pwd >/srv/a", cwd = "/etc")\nshell(sh"pwd >/srv/b", cwd = "sub")')
    assert node.read("/srv/a") == "/etc\n"
    assert node.read("/srv/b").endswith("/work/sub\n")
    boot(f'shell({COUNT}, cwd = "/missing")', status=1)
    assert not node.exists("/srv/runs.log")


def test_users(node, boot):
    node.run("useradd -m -G adm app")
    boot("""
        environment({ A = "a" })
        let report = sh"echo $(id -un) $(id -Gn) $HOME $USER $PWD $A $B $1 $(umask) $LC_ALL >>/tmp/$UID"
        shell(report, user = "app", env = { B = "b" }, args = ["-c"])
        shell(report, user = "nobody", env = { B = "b" }, args = ["c"], timeout = "1m", retries = 1, once = true)
        shell(sh"pwd >/tmp/cwd", user = "app", cwd = "/etc")
    """)
    assert node.read("/tmp/1000") == "app app adm /home/app app /home/app a b -c 0022 C.UTF-8\n"
    assert node.read("/tmp/65534") == "nobody nogroup /nonexistent nobody / a b c 0022 C.UTF-8\n"
    assert node.read("/tmp/cwd") == "/etc\n"
    assert "no user ghost" in boot('shell(sh"true", user = "ghost")', status=1).output
    assert boot('shell(sh"exit 9", user = "app")', status=None).status == 9


def test_a_users_step_keeps_the_path(node, boot):
    boot('environment({ PATH = "/opt/bin:/usr/bin:/usr/sbin" })\nshell(sh"echo $PATH >/tmp/path", user = "daemon")')
    assert node.read("/tmp/path") == "/opt/bin:/usr/bin:/usr/sbin\n"


def test_retries(node, boot):
    node.stub("sleep")
    third_time = 'sh"echo x >>/srv/runs.log; (($(wc -l </srv/runs.log) == 3)) || exit 7"'
    boot(f'shell({third_time}, retries = 5, retry_delay = "2m")')
    assert (runs(node), node.calls()) == (3, [["sleep", "120"]] * 2)
    boot(f"shell({third_time}, retries = 1)", status=7)
    assert (runs(node), node.calls()[2:]) == (5, [["sleep", "5"]])


def test_a_timeout_ends_each_try_and_its_children(project, node):
    script = project.script("""
        shell(sh"echo x >>/srv/runs.log; sleep 987 & sleep 987", timeout = "1s", retries = 1, retry_delay = "1s")
    """)
    assert node.run(f"{node.install(script)} >/dev/null; echo $?; pgrep -cx sleep", None).output == "124\n0\n"
    assert runs(node) == 2


def test_an_ignored_failure_is_logged_and_is_not_a_success(node, boot):
    for _ in range(2):
        run = boot('shell(sh"echo x >>/srv/runs.log; exit 3", ignore_failure = true, once = true)\nfile("/srv/f", "")')
        assert "exit 3" in run.output
    assert (runs(node), node.exists("/srv/f"), node.status()["status"]) == (2, True, 0)


def test_once_is_tied_to_the_step_and_the_machine(node, boot):
    boot(f"shell({COUNT}, once = true)")
    boot(f'file("/srv/new-step", "")\nshell({COUNT}, once = true, name = "renamed")')
    assert runs(node) == 1
    boot(f'shell({COUNT}, once = true, env = {{ A = "1" }})')
    assert runs(node) == 2
    node.write("/etc/machine-id", "f" * 32 + "\n")
    boot(f"shell({COUNT}, once = true)")
    assert runs(node) == 3


def test_equal_once_steps_each_run(node, boot):
    for _ in range(2):
        boot(f"shell({COUNT}, once = true)\nshell({COUNT}, once = true)")
    assert runs(node) == 2


def test_if_changed(node, boot):
    def runs_with(content):
        boot(f"""
            file("/srv/conf", "{content}")
            directory("/srv/conf.d")
            shell({COUNT}, if_changed = ["/srv/conf", "/srv/conf.d"])
        """)
        return runs(node)

    assert [runs_with(content) for content in "aaba"] == [1, 1, 2, 3]
    node.write("/srv/conf.d/deep/.hidden", "x")
    assert [runs_with("a"), runs_with("a")] == [4, 4]


def test_a_change_is_not_forgotten_when_its_step_fails(node, boot):
    steps = 'file("/srv/conf", "a")\nshell(sh"echo x >>/srv/runs.log; test -e /srv/ok", if_changed = ["/srv/conf"])'
    boot(steps, status=1)
    node.write("/srv/ok", "")
    boot(steps)
    boot(steps)
    assert runs(node) == 2


def test_environment_reaches_later_steps_conditions_and_captures(node, boot):
    for _ in range(2):
        boot("""
            shell(sh"echo ${A:-unset} >/srv/seen")
            environment({ A = "1 $x", B = "old" })
            environment({ B = "new" })
            if sh"test $B = new" {
              shell(sh"echo $A $B $C #{capture(sh"echo $B")} >>/srv/seen", env = { A = "own", C = "c" })
              shell(sh"echo $A >>/srv/seen")
            }
        """)
        assert node.read("/srv/seen") == "unset\nown new c new\n1 $x\n"


@pytest.mark.parametrize("name", ["run", "state", "script", "user", "home", "path", "late", "status", "PATH", "IFS"])
def test_a_variables_name_cannot_upset_the_runtime(node, boot, name):
    boot(f"""
        environment({{ {name} = "/first" }})
        shell(sh"/usr/bin/env >/tmp/a")
        shell(sh"/usr/bin/env >/tmp/b", env = {{ {name} = "/second" }}, user = "daemon", once = true, timeout = "9s")
        file("/srv/after", "")
    """)
    assert node.exists("/srv/after")
    # Bash resets IFS when it starts.
    if name != "IFS":
        assert f"\n{name}=/first\n" in "\n" + node.read("/tmp/a")
        assert f"\n{name}=/second\n" in "\n" + node.read("/tmp/b")


@pytest.mark.parametrize(("present", "expected"), [("", "neither"), ("a", "a"), ("b", "b"), ("ab", "both")])
def test_the_node_decides_a_branch(node, boot, present, expected):
    for name in present:
        node.write(f"/srv/{name}", "")
    boot("""
        if sh"test -e /srv/a; true" {
          if sh"test -e /srv/b" { file("/srv/taken", "both") } else { file("/srv/taken", "a") }
        } else if sh"test -e /srv/b" {
          file("/srv/taken", "b")
        } else {
          file("/srv/taken", "neither")
        }
    """)
    assert node.read("/srv/taken") == expected


def test_a_failure_in_a_branch_stops_the_run(node, boot):
    boot('if sh"true" { shell(sh"exit 5", name = "inner") }\nfile("/srv/after", "")', status=5)
    assert (node.status()["failed_step"], node.exists("/srv/after")) == ("inner", False)


def test_verbose_traces_all_but_secrets(project, node):
    node.write("/srv/secret", "hunter2")
    out = project.build("""
        let secret = capture(sh"cat /srv/secret", secret = true)
        role r {
          shell(sh"test 1 = 1")
          shell(sh"test -n #{secret}")
          shell(sh"test -n $S", env = { S = "#{secret}!" })
          if sh"test -n #{secret}" { file("/srv/f", secret) }
          target startup_script(verbose = true)
        }
    """)
    output = node.boot(out / "r/startup.sh").output
    assert "+ test 1 = 1" in output
    assert "hunter2" not in output

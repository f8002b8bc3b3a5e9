"""Windows user data, run by PowerShell."""

import json
import re

import pytest

from harness.launch import launch
from harness.text import awkward_texts, every_piece, literal
from harness.windows import Windows

PIECES = [*"‘’‚‛“”„–—", "</powershell>", "</PowerShell >", "<script>", "<persist>true</persist>", "\n'@\n", '\n"@\n']
PIECES += ["$(Record ran)", "$env:HOME", "@args", "-Force", "--%", "#>", "`n", "${!x}", "\r"]
TEXTS = [*PIECES, "".join(PIECES), *every_piece(), *awkward_texts("powershell", 40)]

# Each records the value of `v`.
PLACES = '''ps"""
  Record #{v}
  Record "#{v}"
  Record "$(#{v})"
  Record ("$('a')#{v}b" -replace '(?s)^a(.*)b\\z', '$1')
  Record @{a=#{v}}.a
  $x=#{v}; Record $x
  & { param($Value) Record $Value } -Value:#{v}
  & { Record $args[0].Substring(4) } --x=#{v}
  & { Record $args[0][1] } #{["a", v]}
  #{ps"Record #{v}"}
  Record @"
  #{v}
  "@
  """'''
PLACE_COUNT = PLACES.count("Record")


@pytest.fixture
def windows(node):
    return Windows(node)


def user_data(project, steps, declarations=""):
    return project.user_data(f"windows()\n{steps}", declarations, "limit = 10_000_000")


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_known_text_arrives_exactly_from_every_place(project, windows, newline):
    steps = f"for v in [{', '.join(map(literal, TEXTS))}] {{ powershell({PLACES}) }}"
    windows.boot(user_data(project, steps), newline=newline)
    assert windows.records() == [[text] for text in TEXTS for _ in range(PLACE_COUNT)]


def test_deploy_time_text_arrives_exactly_from_every_place(project, windows):
    steps = f"""
        windows()
        let v = cfn.ref("Value")
        powershell({PLACES})
        file("/c/plain", v)
        file("/c/json", json({{ a = v }}))
        file("/c/bash", sh"printf %s #{{v}}")
        environment({{ VALUE = "a#{{v}}" }})
        powershell(ps"Record $env:VALUE.Substring(1)")
        """
    texts = ["", "'", TEXTS[len(PIECES)], every_piece()[-1] + '"']
    for text in texts:
        windows.boot(launch(project, steps, {"Value": text}))
        assert windows.node.read("/c/plain") == text
        assert json.loads(windows.node.read("/c/json")) == {"a": text}
        assert windows.node.run("bash /c/bash").output == text
    assert windows.records() == [[text] for text in texts for _ in range(PLACE_COUNT + 1)]


def test_numbers_and_booleans_keep_their_types(project, windows):
    script = r'ps"Record #{-5} #{0.5} #{true} (1+#{2}) \"#{false}\" --n=#{3} @{a=#{4}} #{[1, 2]}"'
    windows.boot(user_data(project, f"powershell({script})"))
    assert windows.records() == [[-5, 0.5, True, 3, "false", "--n=3", {"a": 4}, [1, 2]]]


def test_files_arrive_byte_for_byte(project, windows):
    project.write("binary", bytes(range(256)))
    steps = [f'file("/c/texts/{index}", {literal(text)})' for index, text in enumerate(TEXTS)]
    steps += [
        r"""
        file(r"C:\a [b]\é’s.bin", embed("./binary"))
        file(r"C:\kept", "new", if_exists = "keep")
        file(r"C:\replaced", "new")
        directory(r"C:\x\y")
        file("relative", "here")
        powershell(ps"Record (Get-Content relative) ([IO.File]::ReadAllText('relative'))")
        file(r"C:\script.ps1", ps"Record #{"é"}")
        """
    ]
    node = windows.node
    node.write("/c/kept", "old")
    node.write("/c/replaced", "old")
    windows.boot(user_data(project, "\n".join(steps)), newline="\r\n")
    assert [node.read(f"/c/texts/{index}") for index in range(len(TEXTS))] == TEXTS
    assert node.path("/c/a [b]/é’s.bin").read_bytes() == bytes(range(256))
    assert (node.read("/c/kept"), node.read("/c/replaced"), node.path("/c/x/y").is_dir()) == ("old", "new", True)
    assert node.read("/c/script.ps1").startswith("\ufeff$")
    assert windows.records()[0][1] == "here"
    assert [path.name for path in node.path("/c/ProgramData/nodecfg/r").iterdir()] == ["status.json"]


# A script, and the status of its run. `quit N` is a native program that exits with N.
OUTCOMES = [
    ("quit 3\nRecord late", 3),
    ("quit 3; quit 0", 3),
    ("$x = quit 3 # why\nRecord late", 3),
    ("quit 3 | Out-Null\nRecord late", 3),
    ('Write-Output "a $(quit 3) ""b"""\nRecord late', 3),
    ("foreach ($n in 0, 3, 0) { if ($true) { quit $n } }", 3),
    ("function f { quit 3; Record late }\nf", 3),
    ("1 | ForEach-Object { quit 3; Record late }", 3),
    ("switch (1) { 1 { quit 3; Record late } }", 3),
    ("quit --% 3\nRecord late", 3),
    ("quit 1\nif ($LASTEXITCODE -gt 7) { throw }\nquit 3\nRecord late", 3),
    ("quit 3\nquit 0\nif ($LASTEXITCODE) { Record late }", 3),
    ("quit 3\nif ($LASTEXITCODE) { Write-Output no; exit $LASTEXITCODE }", 3),
    ("exit 4", 4),
    ("throw 'no'", 1),
    ("Get-Item /nothing\nRecord late", 1),
    ("no-such-program\nRecord late", 1),
    ("Record late\nif (", 1),
    ("quit 3\nif ($LASTEXITCODE -ne 3) { throw }\nWrite-Output fine", 0),
    ("quit 3\n$code = $LASTEXITCODE\nif ($code -ne 3) { throw }", 0),
    ("quit 3\nif ($?) { throw }", 0),
    ("$n = 2\ndo { $n--; quit $n } while ($LASTEXITCODE)", 0),
    ("try { quit 3; Record late } catch { Write-Output caught }\nWrite-Output fine", 0),
    ("$x = @(quit 0; Write-Output a)\n$h = @{ a = Write-Output b }\nif ($x.Count -ne 1) { throw }", 0),
    ("class A { [int] F() { quit 0; return 1 } }\n$null = [A]::new().F()", 0),
    ("if ($run -or $Code -or $file -or $Name) { throw }", 0),
    ("Set-StrictMode -Version Latest\nWrite-Output a\nbreak", 0),
    ("", 0),
]


@pytest.mark.parametrize(("script", "status"), OUTCOMES, ids=[script for script, _ in OUTCOMES])
def test_the_first_failure_stops_the_run(project, windows, script, status):
    windows.node.stub("quit", then='exit "$1"')
    project.write("step.ps1", script)
    steps = """
        hook report on exit() { powershell(ps"Record $env:NODECFG_STATUS") }
        powershell(script("./step.ps1"), name = "it's “this”")
        powershell(ps"Record next")
        """
    windows.boot(user_data(project, steps), status, below="Record below")
    assert windows.records() == ([[str(status)]] if status else [["next"], ["0"], ["below"]])
    assert windows.status() == {"role": "r", "status": status, "failed_step": "it's “this”" if status else None}


def test_exit_hooks_run_in_order_and_change_nothing(project, windows):
    steps = """
        environment({ A = "1", B = "’2" })
        hook first on exit() {
          powershell(ps"Record first $env:B; exit 9")
          powershell(ps"Record skipped")
        }
        hook second on exit() { powershell(ps"Record second $env:NODECFG_STATUS") }
        """
    windows.boot(user_data(project, steps))
    assert windows.records() == [["first", "’2"], ["second", "0"]]
    assert windows.status()["status"] == 0


@pytest.mark.parametrize("status", [0, 5])
def test_cfn_signal_reports_the_status(project, windows, status):
    windows.node.stub("cfn-signal", "cfn-signal.exe", then="exit 1")
    steps = f'cfn.signal("Node")\nwindows()\npowershell(ps"exit {status}")'
    windows.boot(launch(project, steps, {"AWS::StackId": "arn:stack/a", "AWS::Region": "eu-west-1"}), status)
    [[_, *words]] = windows.node.calls()
    flags = {"--stack": "arn:stack/a", "--resource": "Node", "--region": "eu-west-1", "--exit-code": str(status)}
    assert dict(zip(words[::2], words[1::2], strict=True)) == flags


def test_the_startup_script_is_the_block_and_persist_follows_it(project):
    out = project.build('role r {\nwindows(persist = true)\npowershell(ps"Get-Date")\n}') / "r"
    script = (out / "startup.ps1").read_text()
    assert (out / "user-data").read_text() == f"<powershell>\n{script}</powershell>\n<persist>true</persist>\n"


def test_the_runtime_has_no_syntax_newer_than_5_1(project, windows):
    windows.boot(
        user_data(project, 'powershell(ps"Get-Date")'),
        below="""
        $tokens = $null
        $null = [Management.Automation.Language.Parser]::ParseFile($PSCommandPath, [ref]$tokens, [ref]$null)
        Record "$($tokens.Kind | Select-Object -Unique)"
        """,
    )
    [[kinds]] = windows.records()
    assert "Function" in kinds and not re.search(r"AndAnd|OrOr|Question|Clean", kinds)

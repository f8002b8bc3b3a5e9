"""Random scripts around a hole: wherever the compiler lets a value stand, bash does not run it."""

import json
import os
import random

from harness.text import SEED, literal

SCRIPTS = int(os.environ.get("NODECFG_SCRIPTS", "1000"))

# It makes a file if bash takes any of it for code, whichever quotes bash thinks that it is in.
MARK = ">/tmp/ran"
VALUES = [f"a[$({MARK})]", f"($({MARK}))", f"\\';{MARK};#\n{MARK}\n", f'";{MARK};"`{MARK}`\nE\n{MARK}\n']

WRAPPERS = (
    *('"%"', "'%'", "$'%'", '$"%"', "$(: %)", "<(: %)", "`: %`", "${x:-%}", "${x/%/a}", "$((%))", "$[%]", "${x[%]}"),
    *("{%}", "{a,%}", "[%]", "@(%)", "$(case a in a) : %;; esac)", "$(: <<E\n%\nE\n)", "$(: # %\n)"),
)
COMMANDS = (
    *(": %", "x=%", "x=(%)", "x=(); declare x=%", "declare -i n; n=%", "export x=%", "{ : %; }", "(: %)", ": <<<%"),
    *("[[ % ]]", "[[ a == % ]]", "[[ a =~ % ]]", "case % in *) ;; esac", "case a in %) ;; esac", "((%))", "[ % ]"),
    *(": <<E\n%\nE", ": <<'E'\n%\nE", ": <<-E\n\t%\n\tE", ": <<E %\nE", "for a in %; do :; done", "f() { : %; }; f"),
)
NOISE = (*"\"'`\\$#{}()[]= a", "\\\n", "\\\\", '\\"', "\\'", "\\$", "$x", "${x}", "$$", "$#", "é", "''", "<<", "\n: ")


def word(chance, depth):
    parts = []
    for _ in range(chance.randint(1, 3)):
        kind = chance.random()
        if kind < 0.4 and depth:
            parts.append(chance.choice(WRAPPERS).replace("%", word(chance, depth - 1)))
        else:
            parts.append("#{v}" if kind < 0.7 else chance.choice(NOISE))
    return "".join(parts)


def sources(scripts):
    """One file for each script, since a stray quote could reach into the next."""
    return {
        f"s{index}.nodecfg": f'fn script_with(v: String) -> Script {{\nsh""""""\n{script}\n""""""\n}}\n'
        for index, script in scripts.items()
    }


def test_no_accepted_hole_runs_its_value(project, node):
    chance = random.Random(SEED)
    scripts = [chance.choice(COMMANDS).replace("%", word(chance, 3)) for _ in range(SCRIPTS)]
    scripts = {index: script for index, script in enumerate(scripts) if "#{v}" in script}
    for name, text in sources(scripts).items():
        project.write(name, text)
    found = map(json.loads, project.run("check", "--format", "json", status=1).stdout.splitlines())
    refused = {diagnostic["file"] for diagnostic in found if diagnostic["severity"] == "error"}
    accepted = [index for index in scripts if f"s{index}.nodecfg" not in refused]
    assert len(accepted) > SCRIPTS / 10

    imports = "".join(f'import "./s{index}.nodecfg" as s{index}\n' for index in accepted)
    calls = ", ".join(f"text(s{index}.script_with(v))" for index in accepted)
    project.write("main.nodecfg", f"{imports}let all = [[{calls}] for v in [{', '.join(map(literal, VALUES))}]]")
    for number, texts in enumerate(json.loads(project.run("eval", "all", "--file", "main.nodecfg").stdout)):
        for index, text in zip(accepted, texts, strict=True):
            node.write(f"/srv/{index}.{number}", text)
    run = node.run("""
        cd /tmp; shopt -s extglob
        for script in /srv/*; do
          (source "$script"; wait) &>/dev/null
          if [[ -e ran ]]; then rm ran; echo "${script##*/}"; fi
        done
    """)
    assert not run.output, "\n".join({repr(scripts[int(name.split(".")[0])]) for name in run.output.split()})

"""Our check of bash syntax against `bash -n`, on real scripts and on damaged copies. Nothing is run."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

from harness import judge
from harness.text import SEED

MUTANTS = int(os.environ.get("NODECFG_MUTANTS", "1000"))
FOLDERS = ("usr/bin", "usr/sbin", "etc/init.d", "var/lib/dpkg/info")
WORDS = ("fi", "done", "then", "do", "esac", "in", "if", "case", "else", "while", "for", "EOF")
MARKS = ('"', "'", "`", "(", ")", "{", "}", "[[", "]]", ";;", ";", "|", "&&", "\\", "$", "<", ">", "\n")
TOKENS = [rf"\b{word}\b" for word in WORDS] + [re.escape(mark) for mark in MARKS]


def bash_accepts(script):
    """Bash only warns of a here-document that never ends, and exits 0 after a fault in `[[ ]]`."""
    done = subprocess.run(["bash", "-O", "extglob", "-n"], input=script.encode(), capture_output=True)
    return done.returncode == 0 and not done.stderr


def real_scripts(*roots):
    scripts = set()
    for path in (path for root in roots for folder in FOLDERS for path in (root / folder).glob("*")):
        if path.is_file() and not path.is_symlink() and path.stat().st_size < 100_000:
            content = path.read_bytes()
            if re.match(rb"#! ?\S*(/|env )(ba)?sh\b", content) and not re.search(rb"[\0\r]", content):
                scripts.add(content.decode(errors="replace"))
    return list(filter(bash_accepts, sorted(scripts)))


def mutant(chance, scripts):
    """A script with one token dropped, doubled or replaced, and a description of that."""
    while True:
        script = chance.choice(scripts)
        code = re.sub(r"(?m)^\s*#.*", lambda comment: " " * len(comment[0]), script)
        if places := list(re.finditer(chance.choice(TOKENS), code)):
            start, end = chance.choice(places).span()
            old = script[start:end]
            new = chance.choice(["", "", "", f"{old} {old}", chance.choice(WORDS + MARKS)])
            before = script[:start][-50:]
            return script[:start] + new + script[end:], f"{old!r} -> {new!r} in {before + new + script[end:][:30]!r}"


def refusals(project, scripts):
    """Our message for each script that we refuse, by its index."""
    for index, script in enumerate(scripts):
        project.write(f"{index}.sh", script)
    project.write("main.nodecfg", "".join(f'let _s{n} = script("./{n}.sh")\n' for n in range(len(scripts))))
    done = project.run("check", "--format", "json", status=None)
    assert done.returncode in (0, 1), done.stderr
    errors = [found for found in map(json.loads, done.stdout.splitlines()) if found["severity"] == "error"]
    return {int(Path(error["file"]).stem): f"line {error['line']}: {error['message']}" for error in errors}


def test_we_accept_real_scripts(project):
    scripts = real_scripts(judge("root"), Path("/"))
    assert len(scripts) > 100
    assert refusals(project, scripts) == {}


def test_we_agree_with_bash_on_damaged_scripts(project):
    """We are right to refuse a few that bash passes, since it reads backticks only when they run."""
    chance = random.Random(SEED)
    scripts = [script for script in real_scripts(judge("root")) if len(script) < 8000]
    mutants, changes = zip(*(mutant(chance, scripts) for _ in range(MUTANTS)), strict=True)
    refused = refusals(project, mutants)
    broken = {index for index, script in enumerate(mutants) if not bash_accepts(script)}
    missed = [changes[index] for index in sorted(broken - refused.keys())]
    wronged = [f"{refused[index]}: {changes[index]}" for index in sorted(refused.keys() - broken)]
    print(f"{len(scripts)} scripts, {len(mutants)} mutants, {len(broken)} broken")
    print(f"{len(missed)} missed:", *missed, f"{len(wronged)} refused though bash passes them:", *wronged, sep="\n")
    assert len(broken) > MUTANTS / 3
    assert len(missed) <= MUTANTS / 250
    assert len(wronged) <= MUTANTS / 250

"""Values stay values: real bash prints back awkward text from every kind of hole."""

import textwrap

import pytest

from harness.text import awkward_texts, every_piece, literal

# Each script prints what follows it, with the value for each `%`.
PLACES = {
    "word": ("printf '[%s]' #{v}", "[%]"),
    "part of a word": ("printf '[%s]' a#{v}#{v}/b", "[a%%/b]"),
    "list": ("printf '[%s]' #{[v, v]} #{none}", "[%][%]"),
    "after a variable": ('x=1; printf "[%s]" $x#{v} "$x#{v}" "${x}#{v}"', "[1%][1%][1%]"),
    "in braces": ("printf '[%s]' {a,#{v}b} {#{v}}", "[a][%b][{%}]"),
    "double quotes": ('printf "[%s]" "#{v}" "a \\" #{v} \\$#{v}"', '[%][a " % $%]'),
    "single quotes": ("printf '[%s]' '#{v}' '$#{v}\\#{v}'", "[%][$%\\%]"),
    "ansi quotes": ("printf '[%s]' $'\\t#{v}\\'#{v}\\x4#{v}'", "[\t%'%\x04%]"),
    "assignment": ('x=#{v} y="#{v}"; x+=:#{v}; export z=#{v}; printf "[%s]" "$x" "$y" "$z"', "[%:%][%][%]"),
    "local": ('f() { local x=#{v}; printf "[%s]" "$x"; }; f', "[%]"),
    "command's variable": ("x=#{v} printenv x", "%\n"),
    "array": ('x=(#{v} #{[v]} [5]=#{v}); x[6]=#{v}; printf "[%s]" "${x[@]}"', "[%][%][%][%]"),
    "loop": ('for x in #{v} #{[v]}; do printf "[%s]" "$x"; done', "[%][%]"),
    "substitution": ('printf %s "$(printf "[%s]" #{v} "#{v}" "$(printf %s. \'#{v}\')")"', "[%][%][%.]"),
    "process substitution": ("cat <(printf '[%s]' #{v})", "[%]"),
    "here-string": ("cat <<<#{v}", "%\n"),
    "test": (
        '[[ #{v} == "$V" && $V == #{v} && x$V != #{v} && $V. == #{v}* ]] && [ #{v} = "$V" ] && echo same',
        "same\n",
    ),
    "regex": ('[[ x$V =~ ^x#{v}$ && x$V =~ ^(y|x"#{v}")$ && ! x${V}y =~ ^x#{v}$ ]] && echo same', "same\n"),
    "case": ('case x$V in #{v}) ;; y | x#{v}) echo a ;; esac; case #{v} in "$V") echo b ;; esac', "a\nb\n"),
    "here-document": ("x=1; cat <<EOF\n#{v}\n$x#{v} '#{v}' \\\\#{v}\nEOF", "%\n1% '%' \\%\n"),
    "quoted here-document": ("cat <<'EOF'\n#{v}\n$x `a` \\#{v} $#{v} \\\nEOF", "%\n$x `a` \\% $% \\\n"),
    "indented here-document": ("cat <<-EOF\n\t#{v}\n\tEOF", "%\n"),
    "two here-documents": ('cat - /dev/fd/3 <<"A" 3<<B; printf %s #{v}\n#{v}\nA\n#{v}\nB', "%\n%\n%"),
    "command in a here-document": ("cat <<EOF\n$(printf '[%s]' #{v} \"#{v}\" '#{v}' $'#{v}')\nEOF", "[%][%][%][%]\n"),
    "here-document in a substitution": ("x=$(cat <<'EOF'\n[#{v}]\nEOF\n); printf %s \"$x\"", "[%]"),
    "script in a script": ("if true; then #{sh\"printf '[%s]' #{v}\"}; fi | cat", "[%]"),
    "script as text": ('bash -c #{text(sh"bash -c #{text(sh"printf %s #{v}")}")}', "%"),
    "script as text in a here-document": ('bash <<EOF\n#{text(sh"printf %s #{v}")}\nEOF', "%"),
    "arguments and variables": ('printf "[%s]" "$1" "$V" "$SAVED"', "[%][%][%]"),
}


def program(values, is_late, is_hook):
    """For each value a file, and one step that prints every place."""
    scripts = "".join(
        f'sh"""\n{textwrap.indent(script, "  ")}\n  printf \'\\0\'\n  """,\n' for script, _ in PLACES.values()
    )
    calls = "".join(
        f"probe({index}, " + (f'capture(sh"cat /srv/in/{index}")' if is_late else literal(value)) + ")\n"
        for index, value in enumerate(values)
    )
    return f"""
        let none: List<String> = []
        runner manual(h: Hook) {{ link("/srv/hook", h.command) }}
        runner probe(index: Int, v: Text) {{
          let places = [\n{scripts}]
          environment({{ SAVED = v }})
          file("/srv/file/#{{index}}", v)
          file("/srv/line/#{{index}}", "#{{v}}\\n")
          shell(sh"#{{places}} >/srv/#{{index}}", name = "places", args = [v], env = {{ V = v }})
        }}
        role r {{
          {f"hook h on manual() {{ {calls} }}" if is_hook else calls}
          target startup_script(limit = 100_000_000)
        }}
    """


@pytest.mark.parametrize("is_hook", [False, True], ids=["step", "hook"])
@pytest.mark.parametrize("is_late", [False, True], ids=["known", "late"])
def test_every_hole_gives_back_its_value(project, node, is_late, is_hook):
    values = every_piece()[:: 3 if is_late or is_hook else 1] + awkward_texts(f"holes {is_late} {is_hook}", 30)
    if is_late:
        for index, value in enumerate(values):
            node.write(f"/srv/in/{index}", value)
        values = [value.rstrip("\n") for value in values]
    node.boot(project.build(program(values, is_late, is_hook)) / "r/startup.sh")
    if is_hook:
        node.run("/srv/hook")
    for index, value in enumerate(values):
        printed = dict(zip(PLACES, node.read(f"/srv/{index}").split("\0"), strict=False))
        assert printed == {place: expected.replace("%", value) for place, (_, expected) in PLACES.items()}
        assert (node.read(f"/srv/file/{index}"), node.read(f"/srv/line/{index}")) == (value, value + "\n")


def test_a_value_that_stands_first_is_a_commands_name(node, boot):
    names = ["if", "a=b", "!", "{", "time", "#", "a b", "[[", "*"]
    node.stub(*names)
    boot("\n".join(f'shell(sh"#{{{literal(name)}}} x")' for name in names))
    assert node.calls() == [[name, "x"] for name in names]


def test_numbers(node, boot):
    boot(
        '''
        shell(sh"""
          exec >/srv/seen
          x=(a b c)
          echo #{two}>/dev/null
          echo $((5-#{minus})) $((#{minus}*#{minus})) ${x[#{two}]} ${x[#{minus}]} #{two}>&1
          [[ #{minus} -lt #{two} ]] && let "y = #{two} - #{minus}" && echo "$y" >&#{two - 1}
          let y=#{minus}; echo "$y"
          declare -i z; z=#{minus}; echo "$z"
          for ((i = #{minus}; i < #{two}; i++)); do printf %s "$i"; done
          """)
        ''',
        "let two = 2\nlet minus = -1",
    )
    assert node.read("/srv/seen") == "6 1 c c 2\n3\n-1\n-1\n-101"

"""The steps `file`, `block`, `directory` and `link`, on a node."""

import pytest


def owner(node, path):
    return node.run(f"stat -c %U:%G {path}").output.strip()


def test_files_are_byte_exact(project, node, boot):
    contents = [
        b"",
        b"\n",
        b"no final newline",
        b"two final newlines\n\n",
        b"EOF\nEND_64\n'\"$(false)`false`\\\n",
        b"crlf\r\n\ttab\n",
        b"-n",
        "\ufeffé ツ 😀\n".encode(),
        b"\x01\x7f\x00",
        bytes(range(256)) * 40,
        b"x" * 140_000,
        # Bash keeps a here-document in a file if a pipe cannot hold it.
        b"line\n" * 14_000,
    ]
    for index, content in enumerate(contents):
        project.write(f"{index}.bin", content)
    boot("\n".join(f'file("/srv/{index}", embed("./{index}.bin"))' for index in range(len(contents))))
    assert [node.path(f"/srv/{index}").read_bytes() for index in range(len(contents))] == contents


def test_modes_owners_and_parents(node, boot):
    node.run("useradd -g staff -u 1500 app")
    boot("""
        file("/srv/a/b/plain", "x")
        file("/srv/program", sh"echo ran")
        file("/srv/setuid", "x", mode = "4750", owner = "app")
        file("/srv/grouped", "x", mode = "640", owner = "app", group = "adm")
        file("/srv/numbered", "x", owner = "1500")
        file("/top", "x")
    """)
    names = ["a", "a/b", "a/b/plain", "program", "setuid", "grouped"]
    assert [node.mode(f"/srv/{name}") for name in names] == ["0755", "0755", "0644", "0755", "4750", "0640"]
    owners = owner(node, "/srv/{a/b/plain,setuid,grouped,numbered} /top").split()
    assert owners == ["root:root", "app:staff", "app:adm", "app:staff", "root:root"]
    assert node.run("/srv/program").output == "ran\n"


def test_a_file_is_replaced_whole_and_is_never_more_open_than_its_mode(node, boot):
    node.write("/srv/key", "old")
    node.run("ln /srv/key /srv/held-open")
    watch = "until [[ -e $(echo /srv/.nodecfg.*) ]]; do :; done; stat -c %a /srv/.nodecfg.* >/judge/mode"
    node.stub("base64", then=f'{watch}; exec /usr/bin/base64 "$@"')
    boot('file("/srv/key", "new\\u{0}", mode = "0640", group = "adm")')
    assert (node.read("/srv/key"), node.read("/srv/held-open")) == ("new\0", "old")
    assert (node.shared / "mode").read_text() == "600\n"


@pytest.mark.parametrize("start", [b"", b"text \xff\n", b"\0", b"\x01", b"x" * 9998, b"x" * 20_000], ids=len)
def test_a_file_is_left_alone_only_if_nothing_about_it_differs(project, node, boot, start):
    def write(end, options=""):
        project.write("content", start + end)
        boot(f'file("/srv/f", embed("./content"){options})')
        assert node.path("/srv/f").read_bytes() == start + end
        assert node.run("ls -A /srv").output == "f\n"
        return node.path("/srv/f").stat().st_ino, node.path("/srv/f").stat().st_mtime_ns

    assert write(b"a\n") == write(b"a\n")
    changes = [(b"b\n", ""), (b"\nb", ""), (b"\nb", ', mode = "0600"'), (b"\nb", ', mode = "0600", group = "adm"')]
    assert len({write(*change) for change in changes}) == len(changes)


def test_a_failed_write_leaves_the_old_file_and_no_litter(node, boot):
    node.write("/srv/conf", "old")
    boot('file("/srv/conf", "new", owner = "no-such-user")', status=1)
    assert node.run("ls -A /srv; cat /srv/conf").output == "conf\nold"


def test_a_file_does_not_replace_a_folder(node, boot):
    node.write("/srv/conf/inner", "kept")
    boot('file("/srv/conf", "new")', status=1)
    assert node.run("find /srv -type f").output == "/srv/conf/inner\n"


def test_files_and_blocks_follow_links(node, boot):
    node.run("cd /srv; echo old >real; ln -s real link; ln -s missing/target dangling; echo a >b; ln -s b to-b")
    boot('file("/srv/link", "new")\nfile("/srv/dangling", "made")\nblock("/srv/to-b", "n", "inner")')
    assert all(node.path(f"/srv/{name}").is_symlink() for name in ("link", "dangling", "to-b"))
    assert (node.read("/srv/real"), node.read("/srv/missing/target")) == ("new", "made")
    assert "inner\n" in node.read("/srv/b")


def test_keep_writes_only_a_missing_file(node, boot):
    node.write("/srv/there", "theirs", 0o600)
    boot('file("/srv/there", "ours", if_exists = "keep")\nfile("/srv/missing", "ours", if_exists = "keep")')
    assert (node.read("/srv/there"), node.mode("/srv/there"), node.read("/srv/missing")) == ("theirs", "0600", "ours")


def test_a_relative_path_is_in_the_private_work_folder(node, boot):
    boot('file("-d/f", "x")\nshell(sh"cp ./-d/f /srv/copy; pwd >/srv/where; stat -c %a . >/srv/mode")')
    assert (node.read("/srv/copy"), node.read("/srv/mode")) == ("x", "700\n")
    assert not node.exists(node.read("/srv/where").strip())


@pytest.mark.parametrize("name", ["a b", "it's", "`false`;", "*", "é", "a\\\\b", "-rf"])
def test_odd_names(node, boot, name):
    boot(f"""
        directory("/srv/d/{name}")
        file("/srv/f/{name}", "x")
        block("/srv/b/{name}", "n", "x")
        link("/srv/l/{name}", "{name}")
    """)
    name = name.replace("\\\\", "\\")
    assert [[path.name for path in node.path(f"/srv/{kind}").iterdir()] for kind in "dfbl"] == [[name]] * 4
    assert str(node.path(f"/srv/l/{name}").readlink()) == name


def test_a_block_is_added_once_and_then_rewritten_in_place(node, boot):
    node.write("/srv/conf", "first \\ line\r\n  no final newline", 0o640)
    node.run("chown daemon:adm /srv/conf")
    boot('block("/srv/conf", "hosts", "one\\ntwo")')
    first = node.read("/srv/conf")
    _, _, opening, *content, closing, _ = first.split("\n")
    assert first.startswith("first \\ line\r\n  no final newline\n")
    assert content == ["one", "two"]
    assert all(line.startswith("#") and "hosts" in line for line in (opening, closing))

    node.run("printf after >>/srv/conf")
    for _ in range(2):
        boot('block("/srv/conf", "hosts", "three\\n")')
        assert node.read("/srv/conf") == first.replace("one\ntwo\n", "three\n") + "after"
    assert (node.mode("/srv/conf"), owner(node, "/srv/conf")) == ("0640", "daemon:adm")


def test_blocks_share_a_new_file(node, boot):
    steps = 'block("/srv/new/conf", "a", "{}", comment = ";")\nblock("/srv/new/conf", "a b", "kept", comment = ";")'
    boot(steps.format("gone"))
    boot(steps.format(""))
    assert [line[0] for line in node.read("/srv/new/conf").splitlines()] == [";", ";", ";", "k", ";"]
    assert node.mode("/srv/new/conf") == "0644"


def test_a_block_whose_last_line_was_removed_fails_and_loses_nothing(node, boot):
    boot('block("/srv/conf", "a", "x")')
    node.run("sed -i '$d' /srv/conf; echo theirs >>/srv/conf")
    before = node.read("/srv/conf")
    assert "is missing" in boot('block("/srv/conf", "a", "y")', status=1).output
    assert node.read("/srv/conf") == before


def test_directories(node, boot):
    node.run("mkdir -m 2777 /srv/there; touch /srv/there/kept")
    boot("""
        directory("/srv/a/b", mode = "0700", owner = "daemon")
        directory("/srv/there", group = "adm")
        directory("/srv/sticky", mode = "1777")
    """)
    assert [node.mode(f"/srv/{name}") for name in ("a", "a/b", "there", "sticky")] == ["0755", "0700", "0755", "1777"]
    assert owner(node, "/srv/{a,a/b,there}").split() == ["root:root", "daemon:daemon", "root:adm"]
    assert node.exists("/srv/there/kept")


def test_a_link_to_a_folder_is_repointed(node, boot):
    for target in ("/etc", "/usr", "/usr"):
        boot(f'link("/srv/app/current", "{target}")')
        assert str(node.path("/srv/app/current").readlink()) == target
    assert not node.exists("/etc/usr")

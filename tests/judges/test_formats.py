"""What nodecfg writes as JSON, YAML, TOML, INI and MIME, read back by other people's parsers."""

import configparser
import email
import email.policy
import json
import random
import tomllib

import pytest
import yaml

from harness.text import SEED, awkward_texts, every_piece, literal

READERS = {"json": json.loads, "yaml": yaml.safe_load, "toml": tomllib.loads}
NUMBERS = [0, -1, 2**63 - 1, 0.5, -2.0, 1e21, 1e-7, True, False]


def written(project, format, data):
    project.write("data.json", json.dumps(data))
    out = project.build(f'role r {{ target artifact("data", {format}(from_json(read("./data.json")))) }}')
    return (out / "r/data").read_bytes().decode()


def tree(chance, texts, leaves, depth):
    kind = chance.choice(["leaf", "list", "map", "map"] if depth else ["leaf"])
    if kind == "leaf":
        return chance.choice(chance.choice([texts, leaves]))
    items = [tree(chance, texts, leaves, depth - 1) for _ in range(chance.randrange(4))]
    return items if kind == "list" else {chance.choice(texts): item for item in items}


@pytest.mark.parametrize("format", READERS)
def test_data_reads_back(project, format):
    chance, texts = random.Random(SEED), every_piece() + awkward_texts(format, 500)
    leaves = NUMBERS if format == "toml" else [*NUMBERS, None]
    data = {
        "texts": {text: text for text in texts},
        "numbers": NUMBERS,
        "trees": {f"t{index}": tree(chance, texts, leaves, 4) for index in range(150)},
    }
    read = READERS[format](written(project, format, data))
    assert json.dumps(read, sort_keys=True, indent=0) == json.dumps(data, sort_keys=True, indent=0)


@pytest.mark.parametrize("format", READERS)
def test_late_values_in_data_read_back(project, node, format):
    texts = [text.rstrip("\n") for text in every_piece()[-1:] + awkward_texts(f"late {format}", 25)]
    for index, text in enumerate(texts):
        node.write(f"/srv/in/{index}", text)
    script = project.script(f"""
        let values = [capture(sh"cat /srv/in/#{{index}}") for index in range(0, {len(texts)})]
        let items = [{{ whole = v, part = "a\\n#{{v}}\\n", inner = json([v]) }} for v in values]
        file("/srv/data", {format}({{ items = items }}))
    """)
    node.boot(script)
    items = READERS[format](node.read("/srv/data"))["items"]
    assert [(item["whole"], item["part"], json.loads(item["inner"])) for item in items] == [
        (text, f"a\n{text}\n", [text]) for text in texts
    ]


def test_ini_reads_back(project):
    texts = [text for text in every_piece() + awkward_texts("ini", 200) if not {"\n", "\r"} & set(text)]
    data = {"first": {f"k{index}": f"<{text}>" for index, text in enumerate(texts)}, "second part": {"a.b": "c"}}
    reader = configparser.RawConfigParser()
    reader.read_string(written(project, "ini", data))
    assert {name: dict(reader[name]) for name in reader.sections()} == data


def test_mime_reads_back(project):
    texts = [f"a{text}" for text in every_piece() + awkward_texts("mime", 60)]
    steps = [
        f'part({literal(text)}, content_type = "application/octet-stream", filename = "f{index:03}.bin")'
        for index, text in enumerate(texts)
    ]
    user_data = project.user_data("\n".join(steps), options="limit = 1_000_000").read_bytes()
    message = email.message_from_bytes(user_data, policy=email.policy.default)
    parts = list(message.iter_parts())
    assert user_data.isascii()
    assert not any(part.defects for part in [message, *parts])
    assert [(part.get_filename(), part.get_payload(decode=True).decode()) for part in parts] == [
        (f"f{index:03}.bin", text) for index, text in enumerate(texts)
    ]

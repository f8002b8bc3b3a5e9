"""Awkward text for property tests, and how to write it in a program."""

import os
import random

# Set NODECFG_SEED to search further than the seed that CI uses.
SEED = int(os.environ.get("NODECFG_SEED", "1"))

_PIECES = [
    *"'\"`$\\!#&|;<>(){}[]*?~=%:,-+@^/. \t\n\r",
    *"\x01\x02\x07\x08\x1b\x1f\x7f\x85\xa0\u2028\u2029\ufeff\u2019éツ😀",
    *("$(echo ran)", "`echo ran`", "${HOME}", "$HOME", "$((1+1))", "a[$(echo ran)]", "{a,b}", "{1..3}", "'\\''", "$'"),
    *("\nEOF\n", "\n\tEOF\n", "EOF", "\nEND_64\n", "\n--MIMEBOUNDARY\n", "\n--MIMEBOUNDARY--\n", "\\\n", "\r\n"),
    *("#{x}", "{{ x }}", "%s", "\\n", "\\x41", "\\u0041", '"""', "'''", ": ", " #", "\n---\n", "\n  ", "\n\n"),
    *("-n", "-e", "--", "a=b", "if", "done", "word", "_H0LE_", "${_nodecfg_1}", "${late[1]}"),
    *("no", "on", "null", "true", "010", "0x1F", "1e3", "1_000", "22:22", "1.10", ".inf", "2001-01-01", "<<"),
]


def awkward_texts(purpose: str, count: int) -> list[str]:
    """The same texts for the same seed and purpose. None holds a NUL."""
    chance = random.Random(f"{SEED} {purpose}")
    return ["".join(chance.choices(_PIECES, k=chance.choice((0, 1, 1, 1, 2, 3, 5, 8, 20)))) for _ in range(count)]


def every_piece() -> list[str]:
    """Each ingredient of those texts alone, and then all of them at once."""
    return ["", *_PIECES, "".join(_PIECES)]


def literal(text: str) -> str:
    """A nodecfg string with this value."""
    is_plain = [" " <= character <= "~" and character not in '"\\#$' for character in text]
    return '"' + "".join(c if plain else f"\\u{{{ord(c):x}}}" for c, plain in zip(text, is_plain, strict=True)) + '"'

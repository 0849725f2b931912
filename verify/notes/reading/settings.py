"""Macros that are defined in the settings of MathJax, KaTeX, Sphinx, Quarto and their like, as TeX.

Settings are searched as text or data. None is ever run.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from derive.syntax.tokens import matching_braces
from verify.notes.reading import marks
from verify.notes.reading.source import parse_python

FRONT_MATTER = re.compile(
    r"\s*+(---|\+\+\+)[ \t]*\n(?=(?:#.*\n|\s*?\n)*+[\w\"'-]+[ \t]*(?::\s|=))"
    r"((?s:.*?))\n(?:\1|\.\.\.)[ \t]*(?=\n|\Z)"
)
_WORTH_READING = re.compile(r"(?i)macros|math:|command|\\def|operator|physics|header|before.body")
_SCRIPT = re.compile(r"<script\b([^<>]*)>((?:[^<]|<(?!/?script))*+)", re.IGNORECASE)
_LOCAL_SCRIPT = re.compile(
    r"""src=["']((?![a-z]+:|//)[^"'?]*(?:math|tex|macro|config)[^"'?]*\.js)""", re.IGNORECASE
)
_STRING = r"""(?:String\.raw|[rR])?(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*`)"""
_TABLE = re.compile(r"""[mM]acros["']?\]?\s*[:=]\s*(?=\{)""")
_ENTRY = re.compile(
    rf"""//.*|\#.*|(?P<name>{_STRING}|\b\w++)\s*:\s*(?P<list>\[\s*)?(?P<body>{_STRING})
    (?(list)(?:\s*,\s*["']?(?P<count>\d)["']?(?:\s*,\s*(?P<default>{_STRING}))?)?)""",
    re.VERBOSE,
)
_PHYSICS = re.compile(r"""\[tex\]/physics|["']physics["']\s*[,\]]""")
_DEFINES = re.compile(r"\\(?:(?:re)?newcommand|providecommand|g?def|DeclareMathOperator|usepackage)\b")
_FILE_KEYS = re.compile(r"include-(?:in-header|before-body)|in_header|before_body")


def in_document(text: str) -> Iterator[str]:
    """From a document's front matter and scripts."""
    if (front := FRONT_MATTER.match(text)) and front[1] == "---":
        yield from in_yaml(front[2])
    for script in _SCRIPT.finditer(text):
        if local := _LOCAL_SCRIPT.search(script[1]):
            yield marks.include(local[1])
        elif "math/tex" not in script[1]:
            yield from in_script(script[2])


def in_script(text: str) -> Iterator[str]:
    """From a table called `macros` in JavaScript, JSON or Python."""
    if _PHYSICS.search(text):
        yield r"\require{physics}"
    done = 0
    for table in _TABLE.finditer(text):
        if table.start() < done:
            continue
        rest = text[table.end() : table.end() + 100_000]
        done = table.end() + matching_braces(re.sub(_STRING, lambda s: " " * len(s[0]), rest)).get(
            0, len(rest)
        )
        for entry in _ENTRY.finditer(text, table.end(), done):
            if entry["name"]:
                default = entry["default"] and _value(entry["default"])
                yield _definition(_value(entry["name"]), _value(entry["body"]), entry["count"], default)


def in_python(text: str) -> Iterator[str]:
    """From Sphinx's conf.py: its tables, and its strings of TeX such as a preamble."""
    with suppress(SyntaxError):
        for node in ast.walk(parse_python(text)):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and _DEFINES.search(node.value):
                yield node.value
    yield from in_script(text)


def in_yaml(text: str) -> Iterator[str]:
    if not _WORTH_READING.search(text):
        return
    import yaml  # takes time to load

    with suppress(yaml.YAMLError, RecursionError):
        yield from _in_data(yaml.load(text, yaml.BaseLoader), "", set())  # this loader builds only strings


def _in_data(data: object, key: str, seen: set[int]) -> Iterator[str]:
    if isinstance(data, str):
        if _FILE_KEYS.fullmatch(key) and re.fullmatch(r"[^\n<\\]+\.\w+", data):
            yield marks.include(data)
        elif data == "physics" and key in ("[+]", "packages"):
            yield r"\require{physics}"
        else:
            yield from [data] * bool(_DEFINES.search(data))
            yield from in_script(data)
    elif id(data) not in seen:  # aliases may repeat a part any number of times
        seen.add(id(data))
        if isinstance(data, list):
            for item in data:
                yield from _in_data(item, key, seen)
        elif isinstance(data, dict):
            for name, value in data.items():
                if key.lower().endswith("macros") or (key == "math" and name.startswith("\\")):
                    parts = [value.get("macro")] if isinstance(value, dict) else value
                    parts = parts if isinstance(parts, list) else [parts]
                    if parts and all(isinstance(part, str) for part in parts):
                        yield _definition(name, *parts[:3])
                else:
                    yield from _in_data(value, key if name == "file" else name, seen)


def _value(literal: str) -> str:
    prefix, quote, text = (
        re.split(r"""(["'`])""", literal, maxsplit=1) if literal[-1] in "\"'`" else ("r", "", literal)
    )
    text = text.removesuffix(quote)
    return text if prefix else re.sub(r"""\\([\\"'])""", r"\1", text)


def _definition(name: str, body: str, count: str | None = None, default: str | None = None) -> str:
    count = count or max(re.findall(r"#(\d)", body), default="0")  # KaTeX counts them itself
    optional = "" if default is None else f"[{default}]"
    return "\\renewcommand{\\" + name.removeprefix("\\") + f"}}[{count}]{optional}{{{body}}}"

"""Small pieces of Python source, for every writer of code."""

import re
from collections.abc import Callable, Iterable, Sequence

_LONGEST_CALL = 80  # characters, beyond which it has one argument on each line


def listed(names: Sequence[str]) -> str:
    """A tuple, to return or to assign to."""
    return f"({names[0]},)" if len(names) == 1 else ", ".join(names)


def tupled(parts: Sequence[str]) -> str:
    return f"({', '.join(parts)}{',' * (len(parts) == 1)})"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}".rstrip() for line in lines]


def block(head: str, body: Sequence[str]) -> list[str]:
    return [head, *indented(body)]


def docstring(lines: Iterable[str]) -> str:
    """A string literal that holds the lines, whatever their characters."""

    def escaped(character: str) -> str:
        return '\\"' if character == '"' else repr(character)[1:-1]

    return '"""' + "\n".join("".join(map(escaped, line)) for line in lines) + '"""'


def call(function: str, arguments: Sequence[str]) -> str:
    if len(line := f"{function}({', '.join(arguments)})") < _LONGEST_CALL:
        return line
    return "".join([f"{function}(\n", *(f"    {argument},\n" for argument in arguments), ")"])


def definition(
    name: str, parameters: Iterable[str], body: Iterable[str], returns: str = "", can_warn: bool = True
) -> str:
    """Overflow on the way is meant, and NaN shows in the result, so the function warns of neither."""
    lines = indented(line for statement in body for line in statement.split("\n"))
    return "\n".join(
        [*['@np.errstate(all="ignore")'] * can_warn, f"def {name}({', '.join(parameters)}){returns}:", *lines]
    )


def called_by(definitions: Iterable[str], source_of: Callable[[str], str]) -> list[str]:
    """The source of the functions that these call, directly or not, as far as `source_of` gives any."""
    parts, found = list(definitions), dict[str, str]()
    for part in parts:  # which grows
        for word in re.findall(r"(?<![\w.])(\w+)\(", part):
            if word not in found and (source := source_of(word)):
                found[word] = source
                parts.append(source)
    return list(found.values())

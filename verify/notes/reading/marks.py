"""The marks that every format is reduced to: prose with TeX in it, and a few signs for structure.

The signs are Unicode noncharacters, which are set aside for a program's own use, so no prose imitates them.
"""

import re

INLINE = "\ufdd0"  # math follows, up to END
DISPLAY = "\ufdd1"
UNREAD = "\ufdd2"  # the reason why something here could not be read follows, up to END
INCLUDE = "\ufdd3"  # the name of a file follows, up to END
END = "\ufdd4"
HEADING = "\ufdd5"  # a digit for the level follows, then the title up to END_OF_HEADING
END_OF_HEADING = "\ufdd6"
ALL = "\ufdd0-\ufdd6"  # for a character class

BREAK = "\n\n"  # what stands in for a block of code
ANY = re.compile(f"[{ALL}]")

# What shows that text holds math, even where the markup around it says otherwise.
SIGN_OF_MATH = re.compile(
    r"\$\$|\\\[|\\\(|\\begin\{|[:{]math[:}]|\.\. math::"
    r"|\$[^$\n]*\\[a-zA-Z]|(?<![\w\"'=])\$[^$\n\"]*=[^$\n\"]*\$(?![\w({])"
)


def heading(level: int) -> str:
    return f"{BREAK}{HEADING}{min(level, 9)}"


def unread(reason: str) -> str:
    return f"{UNREAD}{reason}{END}"


def include(name: str) -> str:
    return f"{INCLUDE}{name.strip()}{END}"

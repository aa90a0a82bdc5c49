"""Users' names and labels, made harmless for where they are shown."""

import re


def printable(text: str) -> str:
    """Return the text without newlines or a terminal's escape codes."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def cell(text: str) -> str:
    """Return the text for a spreadsheet, which would run it if it began like a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def without_values(warning: str) -> str:
    """Return a warning's kind: the same words with other numbers or quotes are the same kind."""
    return re.sub(r"'.*'|[-+.\d]+|nan|inf", "", warning)

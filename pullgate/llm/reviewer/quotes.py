"""Finds the lines that a model has quoted."""

import re

from pullgate.llm.workspace import Lines

# A shorter piece of a line would be found nearly anywhere.
_MIN_FRAGMENT_LENGTH = 12
_ROW_PREFIX = re.compile(r"^\s*\(?[+-]?\)?\d+\|", re.MULTILINE)


def find_quote(quote: str, lines: Lines, *, whole_line: bool = False) -> list[int]:
    """Return the number of each line at which the quote starts.

    Spacing and a copied row number don't matter. Whole lines go before lines that merely hold the quote.
    `whole_line` is for a quote that was taken from the file itself, and so has no row number.
    """
    if not whole_line:
        quote = _ROW_PREFIX.sub("", quote)
    wanted = [_squeezed(line) for line in quote.split("\n") if line.strip()]
    if not wanted:
        return []
    numbers = [number for number, text in lines.items() if text.strip()]
    texts = [_squeezed(lines[number]) for number in numbers]
    starts = range(len(texts) - len(wanted) + 1)
    found = [start for start in starts if texts[start : start + len(wanted)] == wanted]
    if not found and not whole_line and sum(map(len, wanted)) >= _MIN_FRAGMENT_LENGTH:
        found = [
            start
            for start in starts
            if all(piece in texts[start + offset] for offset, piece in enumerate(wanted))
        ]
    return [numbers[start] for start in found]


def _squeezed(line: str) -> str:
    return " ".join(line.split())

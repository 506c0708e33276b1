"""Tells the values in a request from the words that ask for something.

`read package.json` is about a file and not about packages, and the words of a quoted title say nothing of the tool.
"""

import re

_START = r"(?<![!-~])"
_END = r"(?=[.,;:?!]?(?![!-~]))"
_EXTENSIONS = "md|txt|json|ya?ml|toml|ini|xml|html|css|csv|pdf|docx?|xlsx?|pptx?|png|jpe?g|gif|zip|log|py|ts|go|sh|sql"
#: Each shape of value, and the word that stands in for it. The first that fits is taken.
_SHAPES = [
    (r'"[^"]+"|“[^”]+”|「[^」]+」|《[^》]+》', ""),
    (rf"{_START}https?://[!-~]+", "url"),
    (rf"{_START}[\w.+-]+@[\w-]+(?:\.[\w-]+)+", ""),
    (rf"{_START}\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?:/\d+)?{_END}", "ip"),
    (rf"{_START}(?:[\w./-]*\w\.(?:{_EXTENSIONS})|README){_END}", "file"),
    (rf"{_START}[A-Z]+(?:_[A-Z\d]+)+{_END}", "variable"),
    (r"(?:(?<= called )|(?<= named )|(?<= titled ))[!-~]+", ""),
    (r"(?:(?<= at )|(?<= in )|(?<= under )|(?<= from )|(?<= to )|(?<= on ))[\w.-]+/[\w./-]*", ""),
]
_VALUE = re.compile("|".join(f"({shape})" for shape, _ in _SHAPES), re.ASCII)
#: What follows is the text to be written, as in `file a bug: the page is blank`.
_CONTENT = re.compile(r": |：| saying | that says ")


def split_values(request: str, *, creates: bool) -> tuple[str, str]:
    """The request with each value replaced by the word for its kind, if it has one; and the values."""
    values = [found[0] for found in _VALUE.finditer(request)]
    rest = _VALUE.sub(lambda found: f" {_SHAPES[(found.lastindex or 1) - 1][1]} ", request)
    if creates:
        rest, *content = _CONTENT.split(rest, maxsplit=1)
        values += content
    return " ".join(rest.split()), " ".join(values)

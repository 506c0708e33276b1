"""The console's words, one module a page, each with `WORDS`. Its templates name them without the prefix."""

from importlib import import_module
from pkgutil import iter_modules

_PAGES = [import_module(f"{__name__}.{module.name}").WORDS for module in iter_modules(__path__)]
SENTENCES = {f"console_{key}": pair for page in _PAGES for key, pair in page.items()}
assert len(SENTENCES) == sum(map(len, _PAGES)), "two pages use one key"

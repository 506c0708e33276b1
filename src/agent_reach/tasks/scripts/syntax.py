"""A script's text as Python reads it, before it runs."""

import ast
import re
import textwrap
import warnings

_FENCED = re.compile(r"\s*```\w*[ \t]*\n(.*)```\s*", re.S)
_FILE = "reach-script"
warnings.filterwarnings("ignore", module=_FILE)


def tidied(code: str) -> str:
    """With one kind of line end, and without the Markdown fence or the indent that a model may give it."""
    code = re.sub(r"\r\n?", "\n", code)
    code = fenced[1] if (fenced := _FENCED.fullmatch(code)) else code
    return textwrap.dedent(code) if code.lstrip("\n").startswith((" ", "\t")) else code


def nodes_of(code: str) -> list[ast.AST]:
    """There are none if this Python cannot parse it. Monty then says what is wrong, if anything is."""
    try:
        return list(ast.walk(ast.parse(code, _FILE)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def called_name(node: ast.AST) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


def line_of_forgotten_await(code: str) -> int | None:
    """Of a statement that only calls `call`, or one of the script's own async functions."""
    nodes = nodes_of(code)
    needs_await = {"call", *(node.name for node in nodes if isinstance(node, ast.AsyncFunctionDef))}
    statements = (node.value for node in nodes if isinstance(node, ast.Expr))
    values = (each.elt if isinstance(each, ast.ListComp) else each for each in statements)
    return min((each.lineno for each in values if called_name(each) in needs_await), default=None)

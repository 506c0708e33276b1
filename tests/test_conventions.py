"""What keeps the source easy to find one's way in, where ruff and import-linter have no rule."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "agent_reach"


def nodes(folder, kind):
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, kind):
                yield f"{path.relative_to(ROOT)}:{node.lineno}", node


def test_no_class_name_is_defined_twice():
    counts = Counter(node.name for _, node in nodes(SOURCE, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_class_says_what_it_is():
    assert [place for place, node in nodes(SOURCE, ast.ClassDef) if not ast.get_docstring(node)] == []


def test_no_line_holds_paired_assignments():
    def is_paired(node):
        return isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)

    assert [place for place, node in nodes(SOURCE, ast.Assign) if is_paired(node)] == []


def test_no_package_imports_a_module_that_imports_it():
    """import-linter compares siblings, and so does not see a circle through an `__init__.py`."""
    graph = grimp.build_graph("agent_reach", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)

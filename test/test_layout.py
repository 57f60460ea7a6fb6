"""The package's imports run one way."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import magloc_ros

ROOT = Path(magloc_ros.__file__).parent


def imports():
    """Each module's path in the package, and the dotted names that it imports, at any depth."""
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield (
                        path.relative_to(ROOT).with_suffix("").parts,
                        (prefix + alias.name).split("."),
                    )


@pytest.mark.parametrize("depth", [1, 2])
def test_no_packages_or_modules_import_each_other(depth):
    needs = defaultdict(set)
    for importer, (top, *imported) in imports():
        if top == "magloc_ros":
            needs[importer[:depth]] |= {tuple(imported[:depth])} - {importer[:depth]}
    assert len(list(TopologicalSorter(needs).static_order())) > 20  # it raises on a cycle


@pytest.mark.parametrize(("library", "package"), [("rclpy", "nodes"), ("torch", "training")])
def test_one_package_imports_each_heavy_library(library, package):
    assert {importer[0] for importer, (top, *_) in imports() if top == library} == {package}

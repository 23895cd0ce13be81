"""Sparing this package the rewriting of assertions that pytest gives every plugin.

Rewritten modules load more slowly, and ignore the bytecode that pip compiled. So a new or
read-only installation would spend seconds compiling them again.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.machinery import PathFinder
from types import ModuleType

import pytest


class _PlainFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path, target) if name.startswith("pytest_okn.") else None


def import_without_rewriting(config: pytest.Config) -> None:
    finder = _PlainFinder()
    sys.meta_path.insert(0, finder)
    config.add_cleanup(lambda: sys.meta_path.remove(finder))

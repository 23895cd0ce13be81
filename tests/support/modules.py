"""Keeping loaded what pytester would unload, since numpy and httpx cannot be loaded twice."""

import sys

import pytest


class ModuleKeeper:
    """Notes the loaded modules, but for the tests' own under ``folder``, and puts them back.

    As a plugin of a session in this process, it notes them before pytester has its turn.
    """

    def __init__(self, folder):
        self._folder = str(folder)
        self._seen = set(sys.modules)
        self._kept = {}

    def note(self):
        for name in sys.modules.keys() - self._seen:
            module = sys.modules[name]
            if not str(getattr(module, "__file__", "")).startswith(self._folder):
                self._kept[name] = module

    def put_back(self):
        sys.modules.update(self._kept)

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_parse(self):
        try:
            return (yield)
        finally:
            self.note()

    pytest_cmdline_main = pytest_cmdline_parse

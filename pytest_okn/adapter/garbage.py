"""Keeping the garbage collector from searching what a run holds to its end."""

import functools
import gc

import pytest

_OBJECTS_BETWEEN_SEARCHES = 20_000  # Python's own 700 has it search several times an episode


class Freezer:
    """Modules, items and results make up nearly all of a run's objects, and all of them stay."""

    def __init__(self, config: pytest.Config) -> None:
        self._has_frozen = False
        # Left frozen, other plugins' objects would never be finalised.
        config.add_cleanup(gc.unfreeze)
        config.add_cleanup(functools.partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)

    def pytest_runtest_logfinish(self) -> None:
        if not self._has_frozen:  # the first episode has imported what the others need
            self._has_frozen = True
            gc.freeze()

"""Importing a user's domain by its path."""

import functools
import importlib.util
import sys
import traceback
from pathlib import Path
from typing import Any
from typing import get_args

from pydantic import BaseModel

from pytest_okn.kinds.prose.domain import Domain
from pytest_okn.kinds.prose.domain import Extracted
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import digest


@functools.cache
def load_domain(path: Path, source_hash: str) -> Domain:
    """Import a Python file or package, and return the one ``Domain`` that it defines.

    ``source_hash`` is part of the cache key, so that an edited file is imported again.
    """
    file = path / "__init__.py" if path.is_dir() else path
    name = f"_okn_domain_{digest(path, source_hash)}"
    spec = importlib.util.spec_from_file_location(name, file)
    if not (spec and spec.loader and file.is_file()):
        raise InputError(f"checks: {path} is not Python. Name a .py file, or a package's folder.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        domains = {id(each): each for each in vars(module).values() if isinstance(each, Domain)}
        for domain in domains.values():
            domain.objects.model_json_schema()  # fails here rather than after the writer is paid
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise InputError(f"{path} cannot be imported: {blame(error, path)}") from error
    if len(domains) != 1:
        raise InputError(f"{file} must define one Domain(...), and has {len(domains)}.")
    (domain,) = domains.values()
    if not _holds_extracted(domain.objects, set()):
        raise InputError(
            f"{file}: {domain.objects.__name__} holds no Extracted object, so nothing could be "
            "held to the prose. Derive the objects that checks name from Extracted."
        )
    return domain


def _holds_extracted(annotation: Any, seen: set[Any]) -> bool:
    inner = list(get_args(annotation))
    if not inner and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        if issubclass(annotation, Extracted):
            return True
        if annotation not in seen:
            seen.add(annotation)
            inner = [field.annotation for field in annotation.model_fields.values()]
    elif hasattr(annotation, "__value__") and annotation not in seen:  # a `type` alias
        seen.add(annotation)
        inner.append(annotation.__value__)
    return any(_holds_extracted(each, seen) for each in inner)


def blame(error: BaseException, source: Path) -> str:
    """Describe an exception from a user's code, with its traceback's last line in ``source``."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in frames
        if Path(frame.filename).is_relative_to(source)
    ]
    return f"{type(error).__name__}: {error}{''.join(lines[-1:])}"

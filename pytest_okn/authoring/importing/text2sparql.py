"""The TEXT2SPARQL challenge's file of questions."""

import re
from pathlib import Path

import yaml

from pytest_okn.authoring.importing.question import Published
from pytest_okn.authoring.importing.table import categories_in
from pytest_okn.authoring.importing.table import require_questions
from pytest_okn.authoring.importing.table import table_questions
from pytest_okn.tables.columns import FieldNames
from pytest_okn.tables.entries import FileEntry
from pytest_okn.tables.entries import entries_in
from pytest_okn.util import limits
from pytest_okn.util.errors import InputError
from pytest_okn.util.files import read_text
from pytest_okn.util.text import one_line
from pytest_okn.util.text import well_formed

_ORDER_MATTERS = "RESULT_ORDER_MATTERS"


class _Loader(yaml.BaseLoader):
    """Every scalar but null stays a string: Norwegian is not False, and the id 010 is not 8."""


_Loader.add_implicit_resolver("!null", re.compile(r"(?:null|~)$"), ["n", "~"])
_Loader.add_constructor("!null", lambda loader, node: None)


def read_text2sparql(path: Path, names: FieldNames) -> list[Published]:
    try:
        document = yaml.load(read_text(path, limits.ANSWER_BYTES), _Loader)
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}" if error.problem_mark else "it"
        raise InputError(f"{path}: {where} is not valid YAML: {error.problem}. Fix it.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {one_line(str(error))}. Fix it.") from error
    if isinstance(document, list):
        return table_questions(
            path, names.applied(path, entries_in(path, well_formed(document))[1]), names
        )
    whole = FileEntry.at(str(path), document if isinstance(document, dict) else {})
    if "questions" not in whole.fields:
        raise InputError(f"{path} has no list of `questions`, as TEXT2SPARQL's files do. Add one.")
    entries = names.applied(path, whole.entries("questions"))
    require_questions(path, entries, names)
    return [_question(path, entry, whole.part("dataset")) for entry in entries]


def _question(path: Path, entry: FileEntry, dataset: FileEntry) -> Published:
    id, prefix = entry.id, dataset.text("prefix")
    namespace = dataset.text("defaultnamespace")
    features = categories_in(entry, "features")
    return Published(
        file=path,
        place=entry.place,
        wordings=[(language, well_formed(text)) for language, text in entry.wordings],
        query=well_formed(entry.query),
        id=well_formed(id),
        name=f"{prefix}-{id}" if prefix and id else None,
        dataset=well_formed(dataset.text("id")),
        categories=[well_formed(each) for each in features if each.upper() != _ORDER_MATTERS],
        tags=well_formed(categories_in(entry, "tags")),
        is_ordered=_ORDER_MATTERS in map(str.upper, features),
        prefixes={"": namespace} if namespace else {},
    )

"""From the files and folders that the command names to their questions."""

from collections.abc import Iterator
from collections.abc import Sequence
from pathlib import Path

from pytest_okn.authoring.importing import shacl
from pytest_okn.authoring.importing.qald import qald_question
from pytest_okn.authoring.importing.question import Published
from pytest_okn.authoring.importing.table import require_questions
from pytest_okn.authoring.importing.table import table_questions
from pytest_okn.authoring.importing.text2sparql import read_text2sparql
from pytest_okn.tables.columns import FieldNames
from pytest_okn.tables.entries import read_entries
from pytest_okn.util.errors import InputError

_FORMATS = (
    "Give TEXT2SPARQL's .yml, QALD's .json, SHACL examples as .ttl files or a folder of them, "
    "or a table as .csv, .tsv or .jsonl."
)


def read_sources(sources: Sequence[Path], names: FieldNames) -> list[Published]:
    questions: list[Published] = []
    examples: list[shacl.Examples] = []
    for source in dict.fromkeys(sources):
        if not source.exists():
            raise InputError(f"{source} does not exist. Check the path.")
        if source.is_dir():
            for path in _examples_under(source):
                try:
                    examples.append(shacl.Examples(path))
                except InputError as error:  # one broken file of hundreds stops no others
                    problem = str(error).removeprefix(f"{path}: ")
                    questions.append(Published(path, str(path), [], None, problem=problem))
        elif source.suffix.lower() in shacl.SUFFIXES:
            examples.append(shacl.Examples(source))
        else:
            questions += _read_file(source, names)
    # SIB keeps its prefixes in files of their own.
    prefixes = {name: iri for each in examples for name, iri in each.prefixes.items()}
    questions += [question for each in examples for question in each.questions(prefixes)]
    if not questions:
        raise InputError(f"there is no question in {', '.join(map(str, sources))}. {_FORMATS}")
    return questions


def _examples_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in shacl.SUFFIXES and path.is_file() and not is_hidden:
            yield path


def _read_file(path: Path, names: FieldNames) -> list[Published]:
    match path.suffix.lower():
        case ".yml" | ".yaml":
            return read_text2sparql(path, names)
        case ".csv" | ".tsv" | ".txt" | ".json" | ".jsonl" | ".ndjson":
            whole, entries = read_entries(path)
            entries = names.applied(path, entries)
            if whole is None:
                return table_questions(path, entries, names)
            published = [qald_question(path, entry, whole.part("dataset")) for entry in entries]
            if not any(entry.get("answers") for entry in entries):
                require_questions(path, entries, names)
            return published
        case ".xlsx" | ".xls" | ".ods":
            raise InputError(f"{path}: this kind of file is not read. Save the sheet as CSV.")
    raise InputError(f"{path}: this kind of file is not read. {_FORMATS}")

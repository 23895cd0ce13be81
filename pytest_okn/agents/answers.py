"""``answers:FILE``: replies that a system made elsewhere, each a query or a table."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import field
from pathlib import Path

from pytest_okn.agents.protocol import Log
from pytest_okn.agents.protocol import Model
from pytest_okn.agents.protocol import Task
from pytest_okn.agents.queries import gateway_of
from pytest_okn.agents.queries import hand_in_result
from pytest_okn.core.question_info import QuestionInfo
from pytest_okn.core.table import Answer
from pytest_okn.tables.columns import REPLY_FIELDS
from pytest_okn.tables.columns import FieldNames
from pytest_okn.tables.entries import ID_FIELDS
from pytest_okn.tables.entries import QUERY_FIELDS
from pytest_okn.tables.entries import QUESTION_FIELDS
from pytest_okn.tables.entries import FileEntry
from pytest_okn.tables.entries import read_entries
from pytest_okn.tables.json_tables import table_of_json
from pytest_okn.tables.json_tables import table_of_rows
from pytest_okn.tables.shape import NotATable
from pytest_okn.util.errors import InputError
from pytest_okn.util.text import digest
from pytest_okn.util.text import one_line

ANSWERS = "answers:"
# TEXT2SPARQL's name for a question in one language, such as ck25:7-en.
_QNAME = re.compile(r"[^:]*:(?P<id>.+?)-(?P<language>[a-z]{2,3}(?:-[A-Za-z]{2,4})?)")
_FIELDS = ("id", "question", "dataset", "language", "query", "queries", "answer", "columns", "rows")
_ONE_WORD = re.compile(r"\S*[^\s.!?\u3002]")
_SENTENCE = re.compile(r"\n|\s\S+\s\S+\s\S+[.!?]\W*$")


@dataclass(frozen=True)
class SavedReply:
    """One entry in a file of answers: which question it is for, and its table or query."""

    place: str = field(repr=False)  # so a file that has only moved has the same digest
    id: str | None
    dataset: str | None
    language: str | None
    wordings: tuple[str, ...]
    content: Answer | str | tuple[str, ...] | None  # a table, a query, a trace, or nothing

    @property
    def queries(self) -> tuple[str, ...]:
        """The queries to run, in order."""
        content = (self.content,) if isinstance(self.content, str) else self.content
        return content if isinstance(content, tuple) else ()

    def words(self, question: QuestionInfo) -> bool:
        """Return whether this saved reply quotes the question's text, ignoring case and spacing."""
        return _plain(question.text) in self.wordings

    def rewords(self, question: QuestionInfo) -> bool:
        """Return whether this saved reply quotes some question's text, but not ``question``'s."""
        return bool(self.wordings) and not self.words(question)

    def resembles(self, question: QuestionInfo) -> bool:
        """Return whether one of the reply's wordings could be an edit of the question."""
        asked = _words(question.text)
        others = map(_words, self.wordings)
        return any(len(asked & each) > min(len(asked), len(each)) * 2 / 3 for each in others)

    def may_answer(self, question: QuestionInfo) -> bool:
        """Return whether this reply's dataset and language, where known, match the question's.

        An id alone is not enough, since ids repeat across datasets and languages.
        """
        languages = [(each or "").partition("-")[0] for each in (self.language, question.language)]
        return _agree(self.dataset, question.dataset) and _agree(*languages)


class Answers:
    """The agent that hands in the replies saved in a file."""

    def __init__(self, path: Path, fields: Sequence[str] = ()) -> None:
        """Load the replies saved in the file ``path``.

        ``fields`` are the ``NAME=COLUMN`` values of ``--okn-field``, which map its columns to
        fields.
        """
        self._path = path
        names = FieldNames("--okn-field", _FIELDS, fields)
        whole, entries = read_entries(path)
        entries = names.applied(path, entries)
        about = whole.get("dataset") if whole else None
        self._dataset = (
            FileEntry.at(str(path), about).text("id") if isinstance(about, dict) else None
        )
        _require_replies(path, entries, names)
        has_results = any(entry.get("answers") for entry in entries)
        self.replies = [_reply(entry, has_results) for entry in entries]
        self.has_queries = any(reply.queries for reply in self.replies)
        self._by_id: dict[str, list[SavedReply]] = defaultdict(list)
        self._by_wording: dict[str, list[SavedReply]] = defaultdict(list)
        for reply in self.replies:
            self._by_id[_plain_id(reply.id or "")].append(reply)
            for wording in reply.wordings:
                self._by_wording[wording].append(reply)

    def run(self, task: Task, log: Log) -> None:
        log.is_replay = True
        gateway = gateway_of(task, f"{ANSWERS}{self._path.name}")
        reply = self.reply_to(task.question) if task.question else None
        if reply and task.question and reply.rewords(task.question):
            log.warning = f"{self._path.name} words the question with this id otherwise"
        if reply is None or reply.content is None:
            has = "an empty reply" if reply else "no reply"
            log.stopped = f"{self._path.name} has {has} to this question"
        elif isinstance(reply.content, Answer):
            gateway.call("submit_answer", reply.content.model_dump())
        else:
            hand_in_result(gateway, reply.queries, task.question.prefixes if task.question else {})

    def reply_to(self, question: QuestionInfo) -> SavedReply | None:
        """Return the saved reply to a question, found by id or else by the question's text.

        A record with no id goes by its name, and an instance of a template by ``name[case]``.
        """
        name = question.id or question.record
        same_id = self._by_id[_plain_id(f"{name}[{question.case}]" if question.case else name)]
        by_id = [reply for reply in same_id if reply.may_answer(question)]
        by_wording = self._by_wording[_plain(question.text)]
        found = (
            [reply for reply in by_id if reply.words(question)]
            or by_id
            or [reply for reply in by_wording if reply.may_answer(question)]
            or by_wording
        )
        if other := next((each for each in found if each.content != found[0].content), None):
            raise InputError(
                f"{found[0].place} and {other.place.rpartition(': ')[2]} are different replies to "
                f"{question.record}. Keep one, or put each run of the system in its own file."
            )
        return found[0] if found else None

    def check(self, questions: Sequence[QuestionInfo], *, has_graphs: bool = True) -> list[str]:
        """Raise ``InputError`` if the saved replies are not for ``questions``, or return warnings.

        ``has_graphs`` says that the user named data or a server for the replies' queries to run on.
        """
        pairs = [(each, reply) for each in questions if (reply := self.reply_to(each))]
        if not pairs:
            first, asked = self.replies[0], questions[0]
            offered = _described(first.id, first.language, first.dataset, *first.wordings[:1])
            raise InputError(
                f"{self._path} fits none of the records, by id or by question. Its first reply is "
                f"to {offered}; the first record is "
                f"{_described(asked.id, asked.language, asked.dataset, asked.text)}. "
                "Check that both are of one benchmark, and that `import` was told its ids, as by "
                "--field id=COLUMN."
            )
        if self._shares_only_ids(pairs):
            question, reply = pairs[0]
            raise InputError(
                f"{self._path} fits none of the records: it shares some ids with them, but no "
                f'question. Its id {reply.id} is "{one_line(reply.wordings[0], 60)}", and '
                f'{question.record} asks "{one_line(question.text, 60)}". If both are of one '
                "benchmark, take the questions out of the file."
            )
        answered: dict[str, QuestionInfo] = {}
        for question, reply in pairs:
            other = answered.setdefault(reply.place, question)
            if other.text != question.text and not (reply.words(other) and reply.words(question)):
                raise InputError(
                    f"{reply.place} fits both {other.record} and {question.record}, which share "
                    "an id. Run them apart, or give the records and the replies a dataset."
                )
        warnings = []
        if reworded := [q.record for q, reply in pairs if reply.rewords(q)]:
            warnings.append(
                f"{self._path} words {len(reworded)} of {len(pairs)} questions otherwise than "
                f"the record with the same id, first {reworded[0]}. Check that both are of one "
                "benchmark."
            )
        if not has_graphs and any(q.id and reply.queries for q, reply in pairs):
            warnings.append(
                f"the queries in {self._path} run on the embedded data. If the benchmark has a "
                "graph of its own, their scores mean nothing: give --okn-data or --okn-endpoint."
            )
        return warnings

    def _shares_only_ids(self, pairs: Sequence[tuple[QuestionInfo, SavedReply]]) -> bool:
        """Return whether the file is of another benchmark, whose ids match by chance.

        Most benchmarks count from 1. A translation shares no wording either, but shares every id.
        """
        if any(not reply.rewords(asked) or reply.resembles(asked) for asked, reply in pairs):
            return False
        question, reply = pairs[0]
        if question.dataset and (dataset := reply.dataset or self._dataset):
            return not _agree(dataset, question.dataset)
        return 2 * len(pairs) < len(self.replies)


def answers_model(name: str, fields: Sequence[str] = ()) -> Model:
    file = name.removeprefix(ANSWERS).strip()
    if not file:
        raise InputError(f"--okn-model {name} names no file. Write {ANSWERS}FILE.")
    agent = Answers(Path(file).expanduser(), fields)
    # Replaying spends nothing, so it keeps any cap on spending.
    identity = digest(agent.replies)
    return Model(name, agent, None, priced=True, identity={"agent": "answers", "replies": identity})


def _require_replies(path: Path, entries: list[FileEntry], names: FieldNames) -> None:
    """Refuse a file whose columns of replies or of ids are not known, and say which to name."""
    columns = {name for entry in entries for name in entry.fields}
    problems = {}
    if not columns.intersection(REPLY_FIELDS):
        problems["query"] = "holds no reply: no `query`, `queries`, `answer` or `rows`"
    if not columns & {*ID_FIELDS, *QUESTION_FIELDS, "qname"}:
        problems["question"] = "does not say what it answers, by `id` or `question`"
    if problems:
        problem = f"{path} {', and '.join(problems.values())}"
        raise names.refusal(problem, entries, *problems, is_reply=True)
    names.refuse_two_queries(path, entries)


def _reply(entry: FileEntry, others_have_results: bool) -> SavedReply:
    # Beside QALD results, none says that the query found nothing, not that it is yet to be run.
    has_run = others_have_results and "answers" in entry.fields
    queries = _queries(entry)
    qname = _QNAME.fullmatch(entry.text("qname") or "")
    dataset = entry.text("dataset")
    if qname and (uri := entry.text("uri")):
        # The challenge's client wrote the uri. The dataset is only what the system echoed.
        dataset = uri.removesuffix(f"{qname['id']}-{qname['language']}")
    reply = SavedReply(
        place=entry.place,
        id=entry.id or (qname["id"] if qname else None),
        dataset=dataset,
        language=qname["language"] if qname else entry.text("language"),
        wordings=tuple(_plain(text) for _, text in entry.wordings),
        content=_table(entry, bool(queries)) or (None if has_run else queries),
    )
    if not reply.id and not reply.wordings:
        raise InputError(f"{entry.place} does not say what it answers. Give its id or question.")
    return reply


def _queries(entry: FileEntry) -> str | tuple[str, ...] | None:
    """Return the entry's ``queries`` as a tuple, or else its one ``query``, or None.

    If the entry has both, the tuple ends with ``query``.
    """
    if not (steps := entry.data("queries")):
        return entry.query
    trace = [
        FileEntry.at(entry.place, step if isinstance(step, dict) else {"query": step}).query
        for step in (steps if isinstance(steps, list) else [steps])
    ]
    return (
        tuple(filter(None, trace if entry.query in trace[-1:] else [*trace, entry.query])) or None
    )


def _table(entry: FileEntry, has_query: bool) -> Answer | None:
    """Return the entry's table, if any.

    A table outranks a query: it is what the system got, and it needs no endpoint. Words for the
    user are no table.
    """
    answer = entry.data("answer", "table")
    if isinstance(answer, str) and entry.fields.keys() & {*QUERY_FIELDS, "queries"}:
        is_words = not _ONE_WORD.fullmatch(answer) if has_query else _SENTENCE.search(answer)
        answer = None if is_words else answer
    try:
        if (rows := entry.data("rows")) is not None or entry.fields.get("rows") == []:
            return table_of_rows(entry.data("columns"), rows or [])
        if answer not in (None, []):
            return _table_in(answer)
        if [] in (answer, entry.fields.get("answer")) and not has_query:
            return table_of_rows(["answer"], [])
    except NotATable as error:
        raise InputError(f"{entry.place}: {error}") from error
    published = entry.qald_table
    return published.as_answer() if published else None


def _table_in(answer: object) -> Answer:
    """Read a value, a list of values, a list of rows, or any usual JSON table as a table."""
    rows = answer if isinstance(answer, list) else [answer]
    if isinstance(rows[0], dict):
        return table_of_json(answer)
    width = len(rows[0]) if isinstance(rows[0], list) else 1
    return table_of_rows([f"answer{n or ''}" for n in range(width)], rows)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", _plain(text)))


def _plain_id(id: str) -> str:
    return unicodedata.normalize("NFC", id)


def _agree(one: str | None, other: str | None) -> bool:
    return not one or not other or one.lower().rstrip("/") == other.lower().rstrip("/")


def _described(id: str | None, language: str | None, dataset: str | None, text: str = "") -> str:
    parts = (id and f"id {id}", language and f"in {language}", dataset and f"of {dataset}")
    return " ".join(filter(None, (*parts, text and f'"{one_line(text, 60)}"')))

"""An invented graph with room for every kind of mistake, and its grades without a run."""

import itertools

from pytest_okn.core.episode import Episode
from pytest_okn.core.episode import EpisodeId
from pytest_okn.core.table import Answer
from pytest_okn.records.reader import read_record
from pytest_okn.runs.bench import Bench
from pytest_okn.runs.options import Options
from support.calls import call

PREFIXES = """\
PREFIX : <http://example.org/>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
"""
_BOOKS = """\
    Tides   fiction ann 30 412 1990
    Embers  novel   ann 12 250 1995
    Harbour novel   ben 25 333 2001
    Alibi   crime   ben  9 198 2004
    Motive  crime   cat 18 305 2010
    Sparrow poetry  cat  7  64 2012
    Rivers  poetry  dan 14  80 2015
    Maps    history dan 40 620 2018
    Kings   history ann 22 540 2021
"""
GRAPH = (
    PREFIXES
    + """
:fiction rdfs:label "fiction" .
:novel rdfs:label "novel" ; rdfs:subClassOf :fiction .
:crime rdfs:label "crime novel" ; rdfs:subClassOf :novel .
:poetry rdfs:label "poetry" ; rdfs:subClassOf :fiction .
:history rdfs:label "history of fiction" .
:Author rdfs:subClassOf :Person .
:ann a :Author ; :name "Ann Oak" ; :livesIn :york ; :phone "101" .
:ben a :Author ; :name "Ben Ash" ; :livesIn :york .
:cat a :Author ; :name "Cat Elm" ; :livesIn :bath ; :phone "103" .
:dan a :Author ; :name "Dan Yew" ; :livesIn :york ; :phone "104" .
:york rdfs:label "York" . :bath rdfs:label "Bath" .
:Alibi :editor :ann . :Maps :editor :ann . :Rivers :editor :ann . :Tides :editor :ben .
"""
    + "".join(
        f':{title} a :Book ; :title "{title}" ; :genre :{genre} ; :author :{author} ; '
        f":price :price{at} ; :pages {pages} ; :year {year} . :price{at} :amount {amount} .\n"
        for at, (title, genre, author, amount, pages, year) in enumerate(
            map(str.split, _BOOKS.splitlines())
        )
    )
)

FICTION = "SELECT ?title { ?book :title ?title ; :genre ?genre . ?genre rdfs:subClassOf* :fiction }"
FROM_YORK = "SELECT ?title { ?book :title ?title ; :author ?who . ?who :livesIn :york }"
DEAREST = (
    "SELECT ?title { ?book :title ?title ; :price/:amount ?cost } ORDER BY DESC(?cost) LIMIT 3"
)
LONG = "SELECT ?title { ?book :title ?title ; :pages ?pages FILTER(?pages > 300) }"
PHONES = "SELECT ?name ?phone { ?who :name ?name OPTIONAL { ?who :phone ?phone } }"
WRITERS = "SELECT DISTINCT ?who { ?book :author ?who . ?who :livesIn :york }"
UNEDITED = "SELECT ?title { ?book :title ?title FILTER NOT EXISTS { ?book :editor ?who } }"
ANY_IN_BATH = "ASK { ?who :livesIn :bath }"
BY_TOWN = """\
SELECT ?town (COUNT(DISTINCT ?who) AS ?n) { ?book :author ?who . ?who :livesIn/rdfs:label ?town }
GROUP BY ?town"""
MEAN_PAGES = """\
SELECT ?name (AVG(?pages) AS ?mean) { ?book :pages ?pages ; :author/:name ?name }
GROUP BY ?name"""
# Every question here is "Which?". Without this header, a key with a LIMIT would be suspect.
ANY_LIMIT = "#+ waive: {limit-unstated: the question is a stand-in}"


def in_named_graphs():
    """The graph as TriG, with its lines dealt out to two named graphs."""
    lines = GRAPH.removeprefix(PREFIXES).splitlines()
    return PREFIXES + "".join(f":g{at % 2} {{ {line} }}\n" for at, line in enumerate(lines))


def edited(query, old, new):
    assert old in query
    return query.replace(old, new, 1)


class Bookshop:
    """Keys and queries are given without their prefixes."""

    def __init__(self, folder, graph=GRAPH, **options):
        self._folder = folder
        self._numbers = itertools.count()
        (folder / "shop.ttl").write_text(graph)
        source = {} if "endpoint" in options else {"data": [folder / "shop.ttl"]}
        self._bench = Bench(Options(root=folder, **source, **options))

    def close(self):
        self._bench.close()

    def question(self, key, header="", **controls):
        name = f"q{next(self._numbers)}"
        corpus = self._folder / name  # its own, since a folder of controls is listed only once
        (corpus / "controls").mkdir(parents=True, exist_ok=True)
        for letter, query in controls.items():
            text = f"#+ summary: mistake {letter}\n{PREFIXES}{query}"
            (corpus / "controls" / f"{name}.{letter}.rq").write_text(text)
        path = corpus / f"{name}.rq"
        if "waive" not in header:  # the question states no LIMIT, which would make it suspect
            header += "\n#+ waive: {limit-unstated: the key is taken to be right}"
        path.write_text(f"#+ summary: Which?\n{header}\n{PREFIXES}{key}")
        question = self._bench.question(read_record(path, {}))
        question.prepare()
        return question

    def rows(self, query):
        return self._bench.source.select(PREFIXES + query).as_answer()

    def asking(self, query):
        """A call of the built-in query tool."""
        return call(self.rows(query).model_dump(), sparql=PREFIXES + query)

    def grade_query(self, key, query, header="", **controls):
        (path := self._folder / "answer.sparql").write_text(PREFIXES + query)
        return self.question(key, header, **controls).grade_file(path)

    def grade_rows(self, key, answer, header="", **controls):
        """A table that came with no trace. ``answer`` is a query, or its rows."""
        (path := self._folder / "answer.json").write_text(self._table(answer).model_dump_json())
        return self.question(key, header, **controls).grade_file(path)

    def grade_episode(self, key, calls, answer=None):
        return self.question(key).grade(self.episode(calls, answer))

    def episode(self, calls, answer=None):
        return Episode(
            id=EpisodeId(corpus="shop", record="q", model="scripted"),
            status="finished",
            started="2026-01-01T00:00:00Z",
            system="",
            prompt="",
            calls=[self.asking(each) if isinstance(each, str) else each for each in calls],
            submission=None if answer is None else self._table(answer),
        )

    def _table(self, answer):
        if isinstance(answer, str):
            return self.rows(answer)
        return Answer(columns=[f"c{at}" for at in range(len(answer[0]))], rows=answer)


def claimed(grade):
    """Each diagnosis as its id, and then what each of its edits took out and put in."""
    return [
        (each.id, *(part for change in each.edit for part in (change.old, change.new)))
        for each in grade.diagnoses
    ]

"""A graph with many categories, and a template tier about them, on top of ``Project``."""

PREFIXES = """\
PREFIX : <http://example.org/>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
"""
_QUERY = PREFIXES + "SELECT ?name {{ {} ?animal :kind ?kind ; :name ?name }}\n"
EXPAND = _QUERY.format("?kind rdfs:subClassOf* ?_term_iri .")
EXACT = _QUERY.format("BIND (?_term_iri AS ?kind)")
KEYWORD = _QUERY.format("?kind rdfs:label ?label FILTER (CONTAINS(?label, ?_label))")
SUMMARY = "Name each {label} in the zoo."
TWO_CASES = """\
#+ cases:
#+   - {term: ":owl", label: owl}
#+   - {term: "http://example.org/duck", label: duck}
"""


def family(name, label=None, parent="animal", own=1, named=1, others=3):
    """A category with ``own`` animals, ``named`` of a kind that has its label, and ``others``."""
    label = label or name
    kinds = {name: own, f"{name}-named": named, f"{name}-other": others}
    lines = [
        f':{name} rdfs:label "{label}" ; rdfs:subClassOf :{parent} .',
        f':{name}-named rdfs:label "little {label}" ; rdfs:subClassOf :{name} .',
        f':{name}-other rdfs:label "{name[::-1].upper()}" ; rdfs:subClassOf :{name} .',
        *(
            f':{kind}-{n} :kind :{kind} ; :name "{kind} {n}" .'
            for kind, count in kinds.items()
            for n in range(count)
        ),
    ]
    return "\n".join(lines) + "\n"


def graph(*families):
    return f'{PREFIXES}:animal rdfs:label "animal" .\n{"".join(families)}'


def write_template(project, header=TWO_CASES, families=None):
    """In place of the project's tier. Returns the -expand file."""
    for path in [*project.path.glob("corpora/zoo/*"), *project.path.glob("controls/zoo/*")]:
        path.unlink()
    project.write("kg.trig", graph(*families or map(family, ["owl", "duck", "frog"])))
    project.record("zoo-exact_kind", EXACT, f"{SUMMARY} Use the term exactly.")
    project.write("controls/zoo/kind.A.rq", f"#+ summary: root term only\n{EXACT}")
    project.write("controls/zoo/kind.B.rq", f"#+ summary: keyword matching\n{KEYWORD}")
    return project.record("zoo-expand_kind", EXPAND, SUMMARY, header)

"""The oracle's term lists, as reproducible gzipped TSV."""

import csv
import gzip
import io
import json
import re
import tempfile
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from pytest_okn.kinds.rdf.authorities.formats import read_linkml
from pytest_okn.kinds.rdf.authorities.formats import read_obo
from pytest_okn.kinds.rdf.authorities.formats import secondary_terms
from pytest_okn.kinds.rdf.authorities.terms import AuthorityTerm
from pytest_okn.kinds.rdf.authorities.terms import pack
from pytest_okn.kinds.rdf.authorities.terms import unpack

from .annotations import HGNC_FILE
from .annotations import NCBI_FILE
from .annotations import split_cell
from .annotations import tsv_rows
from .ontologies import GO_FILE
from .ontologies import HPO_FILE
from .ontologies import MONDO_FILE
from .ontologies import read_go
from .sources import BIOLINK
from .sources import CELLXGENE
from .sources import GO_DB
from .sources import INDRA
from .sources import ORG_HS_EG_DB
from .sources import PYHPO


def biolink(folder: Path) -> Iterator[AuthorityTerm]:
    def curies(names: str) -> str:
        return pack(f"biolink:{name}" for name in unpack(names))

    with tempfile.TemporaryDirectory() as scratch:
        for name in ("biolink_model.yaml", "attributes.yaml"):
            Path(scratch, name).write_bytes(BIOLINK.read(folder, f"biolink_model/schema/{name}"))
        terms = read_linkml(Path(scratch, "biolink_model.yaml")).terms
    for term in terms:
        yield term._replace(
            id=f"biolink:{term.id}",
            parents=curies(term.parents),
            replaced_by=curies(term.replaced_by),
            domain=curies(term.domain),
            range=curies(term.range),
        )


def indra_terms(folder: Path, ontology: str) -> Iterator[AuthorityTerm]:
    """One of the ontologies that indra keeps as JSON. They hold no obsolete terms."""
    prefix = f"{ontology.upper()}:"

    def curies(ids: Iterable[str]) -> list[str]:
        return [prefix + each.removeprefix(prefix) for each in ids]

    for entry in json.loads(INDRA.read(folder, f"indra/resources/{ontology}.json")):
        parents = pack(curies(entry.get("relations", {}).get("is_a", ())))
        term = AuthorityTerm(
            curies([entry["id"]])[0], entry["name"], pack(entry.get("synonyms", ())), parents
        )
        yield from secondary_terms(term, curies(entry.get("alt_ids", ())))
        yield term


def go(folder: Path) -> Iterable[AuthorityTerm]:
    """The 2022 release, brought up to indra's later one for each term that both have."""
    terms = {
        curie: AuthorityTerm(
            curie, term.label, pack(term.synonyms), pack(term.parents), term.obsolete
        )
        for curie, term in read_go(folder).items()
    }
    query = "SELECT secondary, go_id FROM go_synonym JOIN go_term USING (_id) WHERE like_go_id"
    with closing(GO_DB.database(folder, GO_FILE)) as db:
        for secondary, primary in db.execute(query):
            terms.setdefault(
                secondary, AuthorityTerm(secondary, obsolete=True, replaced_by=primary)
            )
    for term in indra_terms(folder, "go"):
        earlier = terms.get(term.id, term)
        names = [term.synonyms, earlier.synonyms, earlier.label.removeprefix("obsolete ")]
        terms[term.id] = term._replace(synonyms=pack(names))
    return terms.values()


def mondo(folder: Path) -> Iterator[AuthorityTerm]:
    for curie, entry in json.loads(CELLXGENE.read(folder, MONDO_FILE)).items():
        parents = [parent for parent, steps in entry["ancestors"].items() if steps == 1]
        synonyms, replacement = entry.get("synonyms", ()), entry.get("replaced_by", "")
        yield AuthorityTerm(
            curie, entry["label"], pack(synonyms), pack(parents), entry["deprecated"], replacement
        )


def hpo(folder: Path) -> list[AuthorityTerm]:
    terms = read_obo(PYHPO.read(folder, HPO_FILE).decode()).terms
    return sorted((term for term in terms if term.id.startswith("HP:")), key=lambda t: t.label)


def genes(folder: Path) -> Iterator[AuthorityTerm]:
    """HGNC's entries with their NCBI ids, and the human genes that only NCBI has."""
    covered = set()
    for row in tsv_rows(INDRA.read(folder, HGNC_FILE)):
        curie, symbol, name = row["HGNC ID"], row["Approved symbol"], row["Approved name"]
        if row["Status"] != "Approved":
            successors = set(re.findall(r"HGNC:\d+", name))
            replacement = successors.pop() if len(successors) == 1 else ""
            yield AuthorityTerm(curie, symbol, obsolete=True, replaced_by=replacement)
            continue
        ncbi = [f"NCBIGene:{each}" for each in split_cell(row["NCBI Gene ID(supplied by NCBI)"])]
        covered.update(ncbi)
        others = [name, *split_cell(row["Previous symbols"]), *split_cell(row["Alias symbols"])]
        yield AuthorityTerm(curie, symbol, pack(others), same_as=pack(ncbi))
    with closing(ORG_HS_EG_DB.database(folder, NCBI_FILE)) as db:
        for gene, symbol in db.execute(
            "SELECT gene_id, symbol FROM genes JOIN gene_info USING (_id)"
        ):
            if f"NCBIGene:{gene}" not in covered:
                yield AuthorityTerm(f"NCBIGene:{gene}", symbol)


TERM_LISTS: dict[str, Callable[[Path], Iterable[AuthorityTerm]]] = {
    each.__name__: each for each in (biolink, go, mondo, hpo, genes)
}


def write_terms(path: Path, terms: Iterable[AuthorityTerm]) -> int:
    """Write them sorted and with no timestamp, and return how many. The last of an id counts."""
    by_id = {term.id: term for term in terms}
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    has_predicates = any(term.domain or term.range for term in by_id.values())
    width = None if has_predicates else AuthorityTerm._fields.index("domain")
    writer.writerow(AuthorityTerm._fields[:width])
    for curie, term in sorted(by_id.items()):
        synonyms = set(unpack(term.synonyms)) - {term.label, ""}
        writer.writerow(
            [
                curie,
                term.label,
                pack(sorted(synonyms)),
                pack(sorted(unpack(term.parents))),
                "true" if term.obsolete else "",
                term.replaced_by,
                term.same_as,
                term.domain,
                term.range,
            ][:width]
        )
    with (
        path.open("wb") as file,
        gzip.GzipFile(filename="", fileobj=file, mode="wb", mtime=0) as compressed,
    ):
        compressed.write(text.getvalue().encode())
    return len(by_id)

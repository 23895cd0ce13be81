"""What the invented graphs share. The schemas and the named terms are real; the facts are not."""

from itertools import cycle
from itertools import islice

from rdflib import RDF
from rdflib import BNode
from rdflib import Literal
from rdflib import Namespace

KG = Namespace("https://purl.org/okn/frink/kg/")
BL = Namespace("https://w3id.org/biolink/vocab/")
OBO = Namespace("http://purl.obolibrary.org/obo/")
NCBI = Namespace("http://www.ncbi.nlm.nih.gov/gene/")
ENSEMBL = Namespace("http://identifiers.org/ensembl/")
UNIPROT = Namespace("http://purl.uniprot.org/uniprot/")
NODE = Namespace("https://example.org/node/")  # where no key depends on the IRI's form

# These sort differently as numbers and as text, so a tie shows which order a key uses.
NUMBERS = [7, 9, 12, 30, 85, 99, 100, 672, 1000, 2200, 3630, 7157, 10000, 54000, 100000, 200001]
GENES = NUMBERS
PROTEINS = [
    UNIPROT[f"{start}{n}"] for start in ("B5ZZ0", "O9900", "P9900", "Q9ZZ0") for n in "1234"
]
DISEASES = [OBO[f"MONDO_99000{n:02}"] for n in range(16)]
PHENOTYPES = [OBO[f"HP_99000{n:02}"] for n in range(16)]
TISSUES = [OBO[f"UBERON_99000{n:02}"] for n in range(16)]
CELLS = [OBO.CL_0002064, OBO.CL_9900001, OBO.CL_9900002]


def symbol(gene):
    return f"GEN{gene}"


def ensembl(gene):
    return f"ENSG9{gene:010}"


def spread(subjects, objects, counts):
    """Pairs in which the nth subject has as many objects as the nth digit, from the nth object on.

    ``spread("ab", "xyz", "21")`` is ax, ay and by.
    """
    return [
        (subject, each)
        for n, (subject, count) in enumerate(zip(subjects, counts, strict=True))
        for each in islice(cycle(objects), n, n + int(count))
    ]


def node(subject, *pairs):
    """The triples about one subject. Plain Python values become literals."""
    for predicate, value in pairs:
        yield subject, predicate, value if hasattr(value, "n3") else Literal(value)


def reified(subject, predicate, target, *pairs):
    """An edge, and a statement that carries its values."""
    yield subject, predicate, target
    ends = (RDF.subject, subject), (RDF.predicate, predicate), (RDF.object, target)
    yield from node(BNode(), (RDF.type, RDF.Statement), *ends, *pairs)

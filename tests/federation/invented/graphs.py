"""The invented federation, put together."""

from federation.invented import aopwiki
from federation.invented import atlas
from federation.invented import biomarkerkg
from federation.invented import digcfdekg
from federation.invented import genelab
from federation.invented import ncipidkg
from federation.invented import nde
from federation.invented import oard
from federation.invented import pankgraph
from federation.invented import prokn
from federation.invented import rdkg
from federation.invented import spoke
from federation.invented import ubergraph
from federation.invented.terms import KG

DATA_GRAPHS = [
    aopwiki,
    atlas,
    biomarkerkg,
    digcfdekg,
    genelab,
    ncipidkg,
    nde,
    oard,
    pankgraph,
    prokn,
    rdkg,
    spoke,
]
GRAPHS = [*DATA_GRAPHS, ubergraph]


def write(path):
    quads = {(*triple, KG[graph.NAME]) for graph in GRAPHS for triple in graph.triples()}
    lines = (" ".join(term.n3() for term in quad) + " .\n" for quad in quads)
    path.write_text("".join(sorted(lines)), encoding="utf-8")
    return path

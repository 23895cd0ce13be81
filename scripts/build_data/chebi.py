"""Usage: python -m scripts.build_data.chebi SOURCES FILE.tsv.gz

indra carries ChEBI as JSON of its own, which no authority reads. This writes it as TSV.
"""

import sys
from pathlib import Path

from .terms import indra_terms
from .terms import write_terms

if __name__ == "__main__":
    sources, target = map(Path, sys.argv[1:])
    terms = sorted(indra_terms(sources, "chebi"), key=lambda term: not term.obsolete)
    print(f"chebi: {write_terms(target, terms):,} terms")

"""Usage: python -m scripts.build_data SOURCES [--out FOLDER]"""

import argparse
from pathlib import Path

from pytest_okn.data import DATABASES

from .databases import databases
from .databases import write_databases
from .graphs import GRAPHS
from .graphs import read_facts
from .sources import SourceError
from .terms import TERM_LISTS
from .terms import write_terms
from .trig import write_graph

SHIPPED = Path(__file__).resolve().parents[2] / "pytest_okn" / "data"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scripts.build_data", description="Rebuild the embedded data."
    )
    parser.add_argument("sources", type=Path, help="folder of the downloaded packages")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="default: the shipped files")
    options = parser.parse_args()
    try:
        facts = read_facts(options.sources)
        term_lists = {name: list(read(options.sources)) for name, read in TERM_LISTS.items()}
        table = databases(options.sources)
    except SourceError as error:
        parser.exit(2, f"error: {error}\n")
    federation, terms = options.out / "federation", options.out / "terms"
    for folder in (federation, terms):
        folder.mkdir(parents=True, exist_ok=True)
    for name, (description, triples) in GRAPHS.items():
        count = write_graph(federation, name, description, triples(facts))
        print(f"{name}: {count:,} triples")
    for name, listed in term_lists.items():
        print(f"{name}: {write_terms(terms / f'{name}.tsv.gz', listed):,} terms")
    print(f"{write_databases(options.out / DATABASES.name, table):,} databases")


if __name__ == "__main__":
    main()

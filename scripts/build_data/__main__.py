"""Usage: python -m scripts.build_data SOURCES [--out FOLDER]"""

import argparse
from pathlib import Path

from .graphs import GRAPHS
from .graphs import read_facts
from .sources import SourceError
from .trig import write_graph

SHIPPED = Path(__file__).resolve().parents[2] / "pytest_okn" / "data" / "federation"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scripts.build_data", description="Rebuild the embedded federation."
    )
    parser.add_argument("sources", type=Path, help="folder of the downloaded packages")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="default: the shipped files")
    options = parser.parse_args()
    try:
        facts = read_facts(options.sources)
    except SourceError as error:
        parser.exit(2, f"error: {error}\n")
    options.out.mkdir(parents=True, exist_ok=True)
    for name, (description, triples) in GRAPHS.items():
        count = write_graph(options.out, name, description, triples(facts))
        print(f"{name}: {count:,} triples")


if __name__ == "__main__":
    main()

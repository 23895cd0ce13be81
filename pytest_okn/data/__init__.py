"""The embedded federation, the term lists and the table of databases. See CREDITS.md."""

from pathlib import Path

__all__ = ["AUTHORITIES", "DATABASES", "NOTICE", "federation_files"]

AUTHORITIES = Path(__file__).with_name("terms") / "authorities.toml"
DATABASES = Path(__file__).with_name("databases.json.gz")

# HPO and Orphanet ask that these words be displayed wherever their data is used.
NOTICE: str = (
    "This service/product uses the Human Phenotype Ontology (version 2025-01-16). "
    "Find out more at http://www.human-phenotype-ontology.org\n"
    "Orphadata Science: Free access data from Orphanet. (c) INSERM 1999"
)


def federation_files() -> list[Path]:
    """Return the gzipped TriG files, one for each named graph, sorted by name."""
    folder = Path(__file__).with_name("federation")
    files = sorted(folder.glob("*.trig.gz"))
    if not files:
        raise FileNotFoundError(f"The embedded data is missing from {folder}: reinstall pytest-okn")
    return files

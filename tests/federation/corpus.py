"""The shipped federation records and their controls, as the plugin reads them."""

from pathlib import Path

from pytest_okn.records.controls import find_controls
from pytest_okn.records.reader import read_record

ROOT = Path(__file__).parents[2]
CORPORA = ROOT / "corpora" / "federation"
RECORDS = {path.stem: read_record(path, {}) for path in sorted(CORPORA.glob("*/*.rq"))}
# A tier's controls break its -expand key.
CONTROLS = {name: find_controls(each) for name, each in RECORDS.items() if each.arm != "exact"}
QUERIES = {
    each.path.stem: each.query for group in (RECORDS.values(), *CONTROLS.values()) for each in group
}


def named(part):
    return [name for name in RECORDS if part in name]

"""The detectors. Each reads the facts of a miss, yields claims, and knows no other detector."""

from collections.abc import Callable
from collections.abc import Iterator

from pytest_okn.kinds.rows.diagnosis.claims import Claim
from pytest_okn.kinds.rows.diagnosis.claims import ranked
from pytest_okn.kinds.rows.diagnosis.detectors import calls
from pytest_okn.kinds.rows.diagnosis.detectors import data
from pytest_okn.kinds.rows.diagnosis.detectors import key_edits
from pytest_okn.kinds.rows.diagnosis.detectors import mends
from pytest_okn.kinds.rows.diagnosis.detectors import queries
from pytest_okn.kinds.rows.diagnosis.detectors import rows
from pytest_okn.kinds.rows.diagnosis.detectors import tables
from pytest_okn.kinds.rows.diagnosis.miss import Miss

Detector = Callable[[Miss], Iterator[Claim]]

# These send no query. Among claims with the same proof, the earlier detector's comes first.
DETECTORS: tuple[Detector, ...] = (
    queries.side_query,
    queries.unrelated_query,
    queries.limit_too_low,
    queries.unsorted_limit,
    queries.unjoined_patterns,
    queries.other_aggregate,
    queries.no_aggregate,
    queries.aggregate_in_filter,
    queries.idle_optional,
    queries.other_source,
    tables.rows_for_boolean,
    tables.too_few_columns,
    tables.wrong_order,
    tables.other_form,
    tables.other_shape,
    tables.other_rounding,
    tables.unbound_column,
    calls.withheld_answer,
    calls.no_result,
)
# These send probes, the cheapest first, and are run only until the whole miss is accounted for.
PROBING_DETECTORS: tuple[Detector, ...] = (
    data.unmet_need,
    data.dead_join,
    data.dead_optional,
    data.dead_negation,
    data.dead_alternative,
    mends.mended_query,
    mends.other_thing,
    key_edits.edited_key,
    rows.missing_row,
    rows.unexpected_row,
    rows.miscounted_thing,
)


def diagnose(miss: Miss) -> list[Claim]:
    """Return the diagnoses of a wrong or missing answer, the best proved first."""
    claims = [claim for detect in DETECTORS for claim in detect(miss)]
    for detect in PROBING_DETECTORS:
        if not any(claim.is_whole for claim in claims):
            claims += detect(miss)
    return ranked(claims)

"""Settings that make a property test repeatable and quick."""

from hypothesis import HealthCheck
from hypothesis import settings

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)

"""The prefixes with which ``get_schema`` writes IRIs, and with which other tools read them back."""

import re
from collections import Counter
from collections.abc import Callable
from collections.abc import Iterable
from collections.abc import Mapping
from collections.abc import Sequence

from pytest_okn.query.prefixes import Prefixes
from pytest_okn.query.prefixes import standard_prefixes

_SPLIT = re.compile(rf"(\w+://[^/]+(?:/.*)?[/#]){Prefixes.local_name.pattern}", re.ASCII)
_LEAST_SAVED = 200  # characters


class SchemaPrefixes:
    """Names namespaces as the data's files do, or else as usual, or else after their last word."""

    def __init__(self, of_data: Callable[[], Mapping[str, Sequence[str]]]) -> None:
        self._of_data = of_data
        self._listed: dict[str, str] = {}

    def choose(self, iris: Iterable[str]) -> dict[str, str]:
        """Return prefixes for these IRIs. A new one is made up only if it saves enough.

        An agent must declare each prefix that it uses, which is one more way to go wrong.
        """
        counts = Counter(found[1] for iri in iris if (found := _SPLIT.fullmatch(iri)))
        of_data = self._of_data()
        names = {iri: name for name, iri in standard_prefixes().items() if name not in of_data}
        names |= {each[0]: name for name, each in of_data.items() if len(each) == 1}
        chosen = {names[namespace]: namespace for namespace in counts if namespace in names}
        for namespace, count in counts.most_common():
            name = _last_word(namespace)
            is_worth_it = (count - 1) * len(namespace) >= _LEAST_SAVED
            if is_worth_it and name and namespace not in names and name not in of_data:
                chosen.setdefault(name, namespace)
        self._listed |= chosen
        return dict(sorted(chosen.items()))

    def expand(self, name: str) -> str:
        """Return the IRI of a name with a prefix that was listed, or else the name as it is."""
        prefix, colon, local = name.partition(":")
        return self._listed[prefix] + local if colon and prefix in self._listed else name


def _last_word(namespace: str) -> str | None:
    """Return the last word of a namespace's path, or if it has none, of its host's name.

    >>> _last_word("http://purl.obolibrary.org/obo/"), _last_word("http://www.example.org/")
    ('obo', 'example')
    """
    host, _, path = namespace.partition("://")[2].partition("/")
    words = re.findall(r"[A-Za-z][A-Za-z0-9]+", f"{host.rpartition('.')[0]}/{path}")
    return words[-1].lower() if words else None

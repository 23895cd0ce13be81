"""Counting and ranking, for answers worked out from the invented facts without SPARQL."""

import re
from collections import Counter


class Top10(list):
    """The first ten rows. ``scores`` keeps every candidate's, in rank order."""

    def __init__(self, scores, *, tie=str, row=lambda subject, score: (subject, score), sign=-1):
        ranked = sorted(scores, key=lambda subject: (sign * scores[subject], tie(subject)))
        super().__init__(row(subject, scores[subject]) for subject in ranked[:10])
        self.scores = [scores[subject] for subject in ranked]


def numbered(scores, name, **options):
    """The top 10 of things known by a number, which breaks ties and which ``name`` spells."""
    return Top10(scores, tie=int, row=lambda number, score: (name(number), score), **options)


def last_number(iri):
    return int(re.search(r"\d+$", iri)[0])


def tally(pairs):
    """How many pairs each first member has, repeats included."""
    return Counter(first for first, _ in pairs)


def distinct(pairs):
    return tally(set(pairs))


def best(pairs, choose=max):
    pairs = list(pairs)
    return {key: choose(value for other, value in pairs if other == key) for key, _ in pairs}


def flipped(pairs):
    return [(second, first) for first, second in pairs]


def chained(left, right):
    """(a, c) for each (a, b) on the left and (b, c) on the right."""
    return [(a, c) for a, b in left for other, c in right if b == other]

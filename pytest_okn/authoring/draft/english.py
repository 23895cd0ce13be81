"""English for a graph's classes and predicates, made from their labels or local names."""

import re
from typing import Literal
from typing import NamedTuple

_WORD = re.compile(r"\([\w %/°.-]{1,20}\)|[A-Z]{2,}(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")
_PREPOSITION = re.compile(
    "about|after|against|as|at|before|by|for|from|in|into|of|on|over|through|to|under|via|with|within"
)
# Without a preposition, only a list can tell a verb ("cites") from a plural ("authors").
_VERB = re.compile(
    "(?:activate|affect|bear|attend|border|carrie|cause|cite|contain|cover|create|direct|employ|encode"
    "|follow|fund|govern|hold|host|include|inhibit|know|lead|like|love|make|manage|mention|offer"
    "|operate|own|play|prevent|produce|provide|publishe|regulate|require|sell|serve|speak|studie"
    "|supervise|supplie|support|take|teache|treat|use|visit|write|eat|enable|expresse|grow)s"
)
_PAST = re.compile(r"\w{2,}[^e]ed|wrote|made|won|bought|sold|taught|built|led|took|ran")
_ADJECTIVE = re.compile(
    r"\w+(?:ed|[ai]ble|ent|ant|ive|ing|ar|al)|born|written|known|made|held|part"
    "|sold|built|found|taught|given|taken|shown|grown|led|run|kept|close|next|drawn|set|seen"
)
_MASS_NOUN = re.compile(r"\w+ware|equipment|data|information|furniture|evidence|research|music")
_IRREGULAR = {"person": "people", "child": "children", "species": "species", "series": "series"}
_ABBREVIATIONS = {"pref": "preferred", "id": "ID"}


def words_of(name: str) -> str:
    """Return a label or a local name as words: "AC line segment" for ``ACLineSegment``.

    Some vocabularies put the class first, as in ``Switch.ratedCurrent``. That part is left out.
    """
    words = _WORD.findall(name if " " in name else name.rpartition(".")[2])
    plain = (word if word[1:].isupper() else word.lower() for word in words)
    return " ".join(_ABBREVIATIONS.get(word, word) for word in plain)


def is_readable(words: str) -> bool:
    """Return whether a name reads as words. Codes such as ``RO_0002200`` and ``Q5`` do not."""
    return bool(re.search(r"[^\W\d]{3}", words)) and not re.search(r"\d{4}", words)


def countable(noun: str) -> str:
    """Return a noun that has a singular and a plural: "hardware item" for "hardware"."""
    return f"{noun} item" if _MASS_NOUN.fullmatch(noun.rpartition(" ")[2]) else noun


def plural(noun: str) -> str:
    """Return the plural of a noun phrase: "areas of expertise" for "area of expertise"."""
    head, *rest = re.split(r"(?= of | \()", noun, maxsplit=1)
    before, space, last = head.rpartition(" ")
    if last in _IRREGULAR:
        last = _IRREGULAR[last]
    elif last.endswith("sis"):
        last = f"{last[:-2]}es"
    elif re.search("(?:ss|us|x|ch|sh)$", last):
        last += "es"
    elif not last.endswith("s"):
        last = re.sub("(?<=[^aeiou])y$", "ie", last) + "s"
    return "".join([before, space, last, *rest])


def _without_s(word: str) -> str:
    """Return a verb as it follows "they", or the singular of a plural."""
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=[xo])es$|(?<![sui])s$", "", re.sub(r"\Bies$", "y", word))


class Relation(NamedTuple):
    """How a predicate is said."""

    form: Literal["noun", "verb", "unclear"]
    singular: str  # "supplier", or "is a member of"
    plural: str  # "suppliers", or "are members of"


def relation_of(words: str, subject: str = "", value: str = "") -> Relation:
    """Return how to say a predicate, given the nouns for its subject and its value.

    >>> relation_of("gene associated with condition", "gene").plural
    'are associated with'
    """
    if not words:
        return Relation("unclear", words, words)
    if words.startswith("has ") and not _PREPOSITION.fullmatch(words.split()[-1]):
        return _noun(words.removeprefix("has "))
    parts = words.removeprefix("is ").split()
    if has_subject := len(parts) > 2 and parts[0] == subject and _is_verb(parts[1]):
        del parts[0]
    if len(parts) > 2 and _PREPOSITION.fullmatch(parts[-2]) and (has_subject or parts[-1] == value):
        del parts[-1]  # it only repeats what the value is
    first, rest, phrase = parts[0], parts[1:], " ".join(parts)
    has_preposition = _PREPOSITION.fullmatch(parts[-1])
    if value and phrase in (value, plural(value)):
        return _noun(value)
    if _VERB.fullmatch(first) or (has_preposition and _without_s(first) != first):
        they = "have" if first == "has" else _without_s(first)
        return Relation("verb", phrase, " ".join([they, *rest]))
    if has_preposition and (not rest or _ADJECTIVE.fullmatch(parts[-2]) or _is_verb(first)):
        return Relation("verb", f"is {phrase}", f"are {phrase}")
    if has_preposition:
        noun, article = " ".join(parts[:-1]), "an" if first[0] in "aeio" else "a"
        return Relation("verb", f"is {article} {phrase}", f"are {plural(noun)} {parts[-1]}")
    if not rest and _PAST.fullmatch(first):
        return Relation("verb", phrase, phrase)
    is_a_phrase = any(_PREPOSITION.fullmatch(word) and word != "of" for word in parts)
    is_doubtful = words.startswith("is ") or is_a_phrase or _is_verb(parts[-1])
    return Relation("unclear", words, words) if is_doubtful else _noun(phrase)


def _noun(words: str) -> Relation:
    return Relation("noun", words, plural(words) if countable(words) == words else f"the {words}")


def _is_verb(word: str) -> bool:
    return bool(_PAST.fullmatch(word)) or _without_s(word) != word

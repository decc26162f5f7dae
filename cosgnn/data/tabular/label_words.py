"""What the words in a column of labels mean: yes, no, or that the label is not known."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from cosgnn.data.io.text import as_number

Key = Decimal | str
"""A label in a form that is equal for all of its spellings."""

_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "?"}
_NOT_MEASURED = re.compile(
    r"n[./] ?[adt]\.?|<na>|-{2,}|[–—.]|#[a-z/0]+[!?]"
    r"|(not |un)(tested|determined|available|measured|assayed|reported)|no data"
)
# Among other names, each of these may well be a class.
_NEITHER = {"-", "nd", "nt", "none", "missing", "unknown", "unspecified", "inconclusive", "tbd"}
_PAIRS: tuple[tuple[Key, Key], ...] = (
    *((Decimal(1), no) for no in (Decimal(0), Decimal(-1))),
    *(("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n")),
    # Excel writes truth values in its own language.
    *(("wahr", "falsch"), ("vrai", "faux"), ("waar", "onwaar"), ("ja", "nein"), ("oui", "non")),
    *((yes, "falso") for yes in ("verdadero", "verdadeiro", "vero")),
    *(("active", no) for no in ("inactive", "not active", "non-active", "nonactive")),
    *(("positive", "negative"), ("pos", "neg"), ("+", "-")),
)
_ANSWERS: dict[Key, bool] = {word: word is pair[0] for pair in _PAIRS for word in pair}
_NEGATION = re.compile(r"(non|not|no|in|im|un)[-_ ]?")


def label_key(text: str) -> Key:
    """A number is one label however it is written (1, +1, 1.0), and so is a name in any case."""
    number = as_number(text)
    if number is not None and math.isfinite(number):
        return Decimal(text)
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def is_gap(text: str) -> bool:
    """Whether a cell is empty, or holds what programs write for an empty one."""
    return text.lower() in _MISSING


def find_gaps(texts: Sequence[str], version: int) -> list[bool]:
    """Which of a column's distinct texts say that the label is not known."""
    if version < 2:
        return list(map(is_gap, texts))
    keys = list(map(label_key, texts))
    names = {key for key in keys if isinstance(key, str)}
    gaps = {name for name in names if name in _MISSING or _NOT_MEASURED.fullmatch(name)}
    others = set(keys) - gaps - _NEITHER
    words = sorted(map(str, set(merged_names(list(others)))))
    is_pair = len(words) == 2 and (_negates(*words) or _negates(*words[::-1]))
    if is_pair or (len(others) > 1 and all(key in _ANSWERS or key not in names for key in others)):
        # Among grades that start at 1, "none" is the lowest.
        gaps |= _NEITHER - ({"none"} if 0 not in others and 2 in others else set())
    elif len(others) > 1 and all(len(str(key)) > 2 for key in others):
        gaps |= {"-", "nd", "nt"}
    if "+" in names or "++" in names:
        gaps.discard("-")
    return [key in gaps for key in keys]


def merged_names(keys: list[Key]) -> list[Key]:
    """Merge the keys of "non-toxic", "nontoxic" and "not toxic", and drop a stray full stop."""
    present = set(keys)

    def merged(key: str) -> str:
        key = key[:-1] if key.endswith(".") and key[:-1] in present else key
        stem = re.sub(r"^(non|not)[-_ ]?", "", key)
        return f"not {stem}" if stem != key and stem in present else key

    return [merged(key) if isinstance(key, str) else key for key in keys]


def answer(key: Key) -> bool | None:
    """True for 1, yes, active and the like; False for their opposites."""
    return _ANSWERS.get(key)


def are_answers(keys: Iterable[Key]) -> bool:
    """Whether all these labels are spellings of yes and no."""
    found = set(keys)
    letters = found & {"t", "f", "y", "n"}
    is_neutral = Decimal(0) in found and found & {Decimal(-1), "-", "neg", "negative"}
    return (
        all(key in _ANSWERS for key in found)
        and (letters <= {"t", "f"} or letters <= {"y", "n"})
        and not is_neutral
    )


def positive_by_words(first: str, second: str) -> int | None:
    """Which of two classes their names make the positive one, if they do."""
    keys = label_key(first), label_key(second)
    # Among the classes 1 and 2, the 1 does not mean yes. A single letter may be just an initial.
    has_name = any(isinstance(key, str) for key in keys)
    telling = [are_answers(keys) or (len(k) > 1 if isinstance(k, str) else has_name) for k in keys]
    answers = [answer(key) if tells else None for key, tells in zip(keys, telling, strict=True)]
    if answers[0] != answers[1]:
        return answers.index(True) if True in answers else answers.index(None)
    one, other = map(str, keys)
    return 0 if _negates(other, one) else 1 if _negates(one, other) else None


def _negates(name: str, other: str) -> bool:
    """Whether `name` is the opposite of `other`, as non-toxic is of toxic, and BBB- of BBB+."""
    if other.endswith("+"):
        return name == f"{other[:-1]}-"
    return name.endswith(other) and bool(_NEGATION.fullmatch(name.removesuffix(other)))

"""Cells as papers print them: 85.0±4.3, 85,0 (4,3), 85%, OOM."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_NUMBER = r"[+-]?(?:\d[\d.,]*|[.,]\d+)(?:e[+-]?\d+)?"
_BARE = re.compile(rf"{_NUMBER}|")
_SPREAD = r"(?:±|\+/?-|\\pm)"
_CELL = re.compile(rf"({_NUMBER})(%?)(?:(?:{_SPREAD}|\({_SPREAD}?)({_NUMBER})(%?)\)?(%?))?")
_DECORATION = re.compile(r"(?:[\s*\u2217⋆★†‡§¶${}_]|\\(?:textbf|mathbf|underline|bf)|\\(?=%)|^')+")
_RAISED = "⁰¹²³⁴-⁹ᵃ-ᵛᶜᶠ①-⑳"
FOOTNOTE = re.compile(
    rf"(?<=[^⁻{_RAISED}])⁽?[{_RAISED}]+(?:[,˒][{_RAISED}]+)*⁾?|<sup>[\w,*†‡]+</sup>"
    r"|(?<=.)\[(?:\d+(?:(?:, |[-–])\d+)*|[a-z])\]|\\cite\w?\{[^}]*\}"
    r"|\$?(?:\^|\\textsuperscript)(?:\{(?:[\w,*†‡]+|\\d?dagger)\}|\\d?dagger|[\w*†‡](?![\d.]))\$?"
)
"""Raised marks and citations."""
# A rank or a gain in brackets. A whole number is no rank if it may be the deviation.
_REMARK = re.compile(
    rf"\((?:[-+↑↓▲▼]{_NUMBER}%?|{_NUMBER}%?[↑↓]|#\d+|\d+(?:st|nd|rd|th))\)$|[↑↓▲▼•◦]$"
)
_RANK = re.compile(rf"(.*(?:{_SPREAD}|\)).*?(?<=[\d%)]))\(\d+\)")
_RANK_OR_SPREAD = re.compile(r"([+-]?\d*[.,]\d+%?)\([1-9]\d?\)")
_BLANK = re.compile(r"[-–—/?.]*|#?n[/.]?a\.?|nan|none|null")
_FAILURE = re.compile(
    r"oo[mtr]|tle|dnf|timeout|outof\w+|failed|error|-?inf|>\d+[a-z]+|#(div/0|num|value|ref)!"
)
_THOUSANDS = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


class Reading(NamedTuple):
    value: float
    std: float = math.nan
    percent: bool = False
    reason: str = ""
    """Why the value is missing, if the cell says."""


@lru_cache(4096)
def _plain(text: str) -> str:
    if _BARE.fullmatch(text):
        return text
    bare = _undecorated(FOOTNOTE.sub("", text))
    bare = _REMARK.sub("", bare) or bare
    return match[1] if (match := _RANK.fullmatch(bare)) else bare


def _undecorated(text: str) -> str:
    def gap(match: re.Match[str]) -> str:
        """Digits that stand apart must not join, unless a space marks their thousands."""
        before, after = text[: match.start()], text[match.end() :]
        groups = re.search(r"(?<![\d.,])\d{1,3}$", before) and re.match(r"\d{3}(?!\d)", after)
        is_apart = before[-1:].isdigit() and after[:1].isdigit()
        return "|" if is_apart and not (groups and match[0] == " ") else ""

    # Lowered digits would become ordinary ones.
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[₀-₉])(?<![₀-₉])", "_", text))
    return _DECORATION.sub(gap, text).replace("−", "-").lower()


def without_ranks(texts: Iterable[str]) -> dict[str, str]:
    """Each text without the rank of "89.4 (1)", unless other cells bracket their deviations."""
    plain = {text: _plain(text) for text in texts if "(" in text}
    ranked = {text: m[1] for text in plain if (m := _RANK_OR_SPREAD.fullmatch(plain[text]))}
    others = (plain[text] for text in plain if text not in ranked)
    return {} if any(re.search(r"\(\d*[.,]", text) for text in others) else ranked


def has_marks(text: str) -> bool:
    """Whether reading the cell drops a footnote, a rank or a gain."""
    return not _BARE.fullmatch(text) and _plain(text) != _undecorated(text)


def is_number(text: str) -> bool:
    return _CELL.fullmatch(_plain(text)) is not None


def is_score(text: str) -> bool:
    """A number, or one of the ways to say that there is none."""
    return any(form.fullmatch(_plain(text)) for form in (_CELL, _BLANK, _FAILURE))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some number uses in a way that cannot separate thousands."""
    marks = set()
    for text in texts:
        for number in re.findall(_NUMBER, _plain(text)):
            mark = _last_mark(number)
            if mark and not _THOUSANDS[mark].fullmatch(number):
                marks.add(mark)
    return marks


def read_cell(text: str, marks: set[str]) -> Reading:
    """Read a cell of a file with these decimal marks; a ValueError says what is wrong with it."""
    plain = _plain(text)
    if _BLANK.fullmatch(plain):
        return Reading(math.nan)
    if _FAILURE.fullmatch(plain):
        return Reading(math.nan, reason=text)
    if not (match := _CELL.fullmatch(plain)):
        raise ValueError("is not a score. Write 0.85, 85.0±4.3, or - for a missing result")
    std = _read_number(match[3], marks) if match[3] else math.nan
    return Reading(_read_number(match[1], marks), std, "%" in plain)


def _last_mark(number: str) -> str:
    return next((char for char in reversed(number) if char in ".,"), "")


def _read_number(number: str, marks: set[str]) -> float:
    mark = _last_mark(number)
    whole, _, fraction = number.rpartition(mark) if mark else (number, "", "")
    if mark and _THOUSANDS[mark].fullmatch(number):
        if number.count(mark) > 1:
            return float(number.replace(mark, ""))
        if mark not in marks:
            raise ValueError(
                f"could be {whole}{fraction} or a decimal. Use one decimal mark throughout, "
                "and no thousands separators"
            )
    other = "," if mark == "." else "."
    if _THOUSANDS[other].fullmatch(whole):
        whole = whole.replace(other, "")
    digits = f"{whole}.{fraction}" if mark else whole
    if "," in digits or digits.count(".") > 1 or not math.isfinite(float(digits)):
        raise ValueError("is not a number. Write it as 1234.5")
    return float(digits)

"""Names of classes, categories and columns, which people spell in more than one way."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Literal

from glnpipe.data.sources.base import Label, listing
from glnpipe.support.errors import UserError

LabelCase = Literal["auto", "join", "keep"]

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"))
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def tidy(text: str) -> str:
    r"""The same text to the eye, in one form.

    >>> tidy(" mass\n(kg) ")
    'mass (kg)'
    """
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def spelling_key(text: str, match_case: bool = False) -> str:
    """What two spellings of one name have in common.

    >>> [spelling_key(text) for text in ("Cat. ", "1.0", "007", "1.10")]
    ['cat', '1', '007', '1.10']
    """
    text = tidy(unicodedata.normalize("NFKC", text))
    text = text.removesuffix(".") or text
    if number := _WHOLE_NUMBER.fullmatch(text):
        return number[1]
    return text if match_case else text.casefold()


def find_name(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that `name` means: itself, or else the only one that is spelled like it."""
    if name in names:
        return name
    alike = [other for other in names if spelling_key(other) == spelling_key(name)]
    return alike[0] if len(alike) == 1 else None


def are_codes(names: Iterable[str]) -> bool:
    """Whether all names are so short that case may tell them apart, as with `a` and `A`, or `Aa` and `aa`."""
    return all(len(tidy(name)) <= 2 for name in names)


def _differ_in_case(spellings: Iterable[str]) -> bool:
    return len({spelling_key(spelling, match_case=True) for spelling in spellings}) > 1


def join_spellings(labels: list[Label], label_case: LabelCase) -> tuple[list[Label], list[str]]:
    """The labels with each class under its most common spelling, and a note on those that were joined.

    >>> join_spellings(["cat", "Cat", "cat", "dog"], "auto")
    (['cat', 'cat', 'cat', 'dog'], ["Joined the labels 'Cat' with 'cat'."])
    """
    counts = Counter(labels)
    if all(isinstance(label, int) for label in counts):
        return labels, []
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    keys = {label: spelling_key(str(label), match_case=label_case == "keep") for label in counts}
    for label, count in counts.items():
        spellings[keys[label]][tidy(str(label))] += count

    chosen, joined = {}, []
    for key, group in spellings.items():
        if label_case == "auto" and _differ_in_case(group) and are_codes(spellings):
            raise UserError(
                f"The labels {listing(sorted(group))} differ only in case. "
                "Set dataset.label_case=keep if they are different classes, or join if they are one."
            )
        chosen[key] = max(group, key=lambda spelling: (group[spelling], spelling == key))
        joined += [f"{spelling!r} with {chosen[key]!r}" for spelling in group if spelling != chosen[key]]
    notes = [f"Joined the labels {listing(joined, quoted=False)}."] if joined else []
    return [chosen[keys[label]] for label in labels], notes

"""The names that people give to the splits of a data set, as folders or as arrays."""

import re
from collections.abc import Collection
from typing import Literal

SplitName = Literal["train", "val", "test"]

_WORDS: dict[SplitName, str] = {
    "train": r"train(ing)?(val)?|trn",
    "val": r"val(id|idation)?|dev|eval(uation)?",
    "test": r"test(ing)?|tst|holdout",
}


def words_of(name: str) -> list[str]:
    """The words of a name, in lower case.

    >>> words_of("seg_trainImages2017")
    ['seg', 'train', 'images']
    """
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def split_named(name: str) -> SplitName | None:
    """The split that a word of `name` stands for.

    >>> [split_named(name) for name in ("Training Set", "valset", "seg_test", "contest")]
    ['train', 'val', 'test', None]
    """
    for split, pattern in _WORDS.items():
        if any(re.fullmatch(rf"({pattern})(set|data|images)?", word) for word in words_of(name)):
            return split
    return None


def scored_split(splits: Collection[SplitName]) -> SplitName:
    """Without a test split, the validation split is scored, as in published results. Otherwise it is learned."""
    return "test" if "test" in splits else "val"


def split_notes(splits: Collection[SplitName]) -> list[str]:
    if "val" not in splits:
        return []
    if scored_split(splits) == "val":
        return ["The validation split serves as the test split."]
    return ["The validation split is learned with the training split."]

"""Which class and split each image of a folder belongs to."""

import os
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from glnpipe.data.names import find_name
from glnpipe.data.sources.base import listing
from glnpipe.data.sources.images import SUFFIXES
from glnpipe.data.sources.split_names import SplitName, split_named, words_of
from glnpipe.support.errors import UserError
from glnpipe.support.files import is_folder
from glnpipe.support.text_files import decode, read_text


@dataclass
class Layout:
    """Three lists with an item for each image."""

    files: list[Path] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    splits: list[SplitName] = field(default_factory=list)
    left_out: list[Path] = field(default_factory=list)  # folders without labelled images

    def add(self, files: list[Path], label: str, split: SplitName) -> None:
        self.files += files
        self.labels += [label] * len(files)
        self.splits += [split] * len(files)


def read_layout(root: Path, nested: bool) -> Layout:
    """Reads `root/CLASS/`, `root/SPLIT/CLASS/` or `root/CLASS/SPLIT/`. `nested` settles a doubt for the first."""
    layout, root = Layout(), _unwrapped(root, [])
    folders = [folder for folder in _folders(root) if _has_images(folder)]
    names = [split_named(folder.name) for folder in folders]
    if all(_holds_splits(folder) for folder in folders) and not any(names):
        for folder in folders:
            for inner in _folders(folder):
                layout.add(images_under(inner), name_of(folder), split_named(inner.name) or "train")
    elif _are_splits(folders):
        _add_splits(layout, folders)
    elif _could_be_splits(folders) and not nested:
        raise UserError(
            f"The folders {listing(map(name_of, folders))} all hold {listing(sorted(_class_names(folders[0])))}. "
            "If they are splits, rename them train, val and test. If they are classes, set dataset.nested=true."
        )
    else:
        _add_classes(layout, root, "train")
    return layout


def images_under(folder: Path) -> list[Path]:
    """Those at any depth that are not hidden, in the order of their names."""
    images = []
    for path in _entries(folder):
        if is_folder(path):
            images += images_under(path)
        elif _is_image(path):
            images.append(path)
    return images


def name_of(path: Path) -> str:
    """The last part of `path` as text, also where an old archive left it in another encoding."""
    name = path.name
    if any(unicodedata.category(character) == "Cs" for character in name):
        name = decode(os.fsencode(name))
    return unicodedata.normalize("NFC", name)


def _holds_splits(folder: Path) -> bool:
    names = [split_named(inner.name) for inner in _folders(folder)]
    return all(names) and len(set(names)) > 1 and not any(map(_is_image, _entries(folder)))


def _are_splits(folders: list[Path]) -> bool:
    """A class may be called `train` too. Splits come with another split, or hold the same classes as their siblings."""
    named = [folder for folder in folders if split_named(folder.name)]
    names = {split_named(folder.name) for folder in named}
    if {"train", "test"} <= {folder.name.lower() for folder in named}:
        return True
    if len(names) > 1 and (len(named) == len(folders) or any(map(_folders, named))):
        return True
    others = [_class_names(folder) for folder in folders if folder not in named]
    holds_classes = [classes for folder in named if len(classes := _class_names(folder)) > 1]
    return any(all(not other or other & classes for other in others) for classes in holds_classes)


def _could_be_splits(folders: list[Path]) -> bool:
    are_folds = all(words_of(folder.name) in (["fold"], ["split"]) for folder in folders)
    if len(folders) < 2 or (len(folders) > 3 and not are_folds):
        return False
    first, *others = map(_class_names, folders)
    return len(first) > 1 and all(other == first for other in others)


def _class_names(folder: Path) -> set[str]:
    return {name_of(inner).casefold() for inner in _folders(_unwrapped(folder, []))}


def _add_splits(layout: Layout, folders: list[Path]) -> None:
    classes: list[str] = []
    for folder in folders:
        if split_named(folder.name) == "train":
            classes += map(name_of, _folders(_unwrapped(folder, [])))
    if not classes:
        raise UserError(
            f"The folders {listing(map(name_of, folders))} look like splits, but no training split has a folder "
            "for each class. Sort the images into train/CLASS/ and test/CLASS/."
        )
    if len(tests := [folder for folder in folders if split_named(folder.name) == "test" and _folders(folder)]) > 1:
        raise UserError(f"The folders {listing(map(name_of, tests))} are each a test split. Move all but one away.")
    for folder in folders:
        split, inner = split_named(folder.name), _unwrapped(folder, classes)
        if split and (annotations := sorted(folder.glob("*annotations.txt"))) and not _folders(inner):
            _add_annotated(layout, inner, annotations[0], split)
        elif split != "train" and not _folders(inner):
            layout.left_out.append(folder)
        elif split:
            _add_classes(layout, inner, split)
        else:
            raise UserError(f"{folder} is neither a train, a val nor a test folder. Rename it, or move it away.")
    spellings = {label: find_name(label, set(classes)) or label for label in set(layout.labels)}
    layout.labels = [spellings[label] for label in layout.labels]


def _add_classes(layout: Layout, parent: Path, split: SplitName) -> None:
    for path in _entries(parent):
        if not is_folder(path):
            if _is_image(path):
                raise UserError(f"{path} lies outside the class folders. Move it into its class's folder, or away.")
        elif images := images_under(path):
            layout.add(images, name_of(path), split)
        else:
            layout.left_out.append(path)


def _add_annotated(layout: Layout, folder: Path, annotations: Path, split: SplitName) -> None:
    """Tiny-ImageNet's form: each line has the name of a file, and then its class."""
    lines = [line.split("\t") if "\t" in line else line.split() for line in read_text(annotations).splitlines()]
    labels = {line[0].strip(): line[1].strip() for line in lines if len(line) > 1}
    for path in images_under(folder):
        if path.name not in labels:
            raise UserError(f"{annotations} gives no class for {path.name}. Add a line, or remove the image.")
        layout.add([path], labels[path.name], split)


def _unwrapped(folder: Path, classes: list[str]) -> Path:
    """Unpacking an archive often leaves a folder that only holds another."""
    while len(inner := _folders(folder)) == 1 and not any(map(_is_image, _entries(folder))):
        if find_name(name_of(inner[0]), classes):
            break
        folder = inner[0]
    return folder


def _entries(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX", "@eaDir")))
    return sorted(visible, key=lambda path: unicodedata.normalize("NFC", path.name))


def _folders(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if not _is_image(path) and is_folder(path)]


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _has_images(folder: Path) -> bool:
    return any(map(_is_image, folder.iterdir())) or any(map(_has_images, _folders(folder)))

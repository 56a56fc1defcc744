"""Where a study lives, and the settings that it is bound to."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.storages.journal._file import BaseJournalFileLock
from pydantic import BaseModel

from glnpipe.results.layout import MANIFEST
from glnpipe.results.metrics import METRICS
from glnpipe.support.errors import UserError
from glnpipe.support.files import lock_of, write_text

JOURNAL, URL = "study.journal", "GLNPIPE_STORAGE"


class Winner(BaseModel):
    trial: int
    validation: dict[str, float]
    phases: int | None  # that validation saw, if not all
    test: dict[str, list[float]]  # one value for each fresh seed
    command: str


class Manifest(BaseModel):
    """What a sweep's directory says about itself."""

    format: int = 1
    study: str
    database: bool
    objectives: list[str]
    parameters: list[str]
    protocol: str
    settings: dict[str, Any]
    sources: dict[str, list[str]] = {}  # as in a result, over all the choices of the space
    overrides: list[str] | None = None  # those that all trials share
    trials: int = 0  # as last asked for
    changes: list[str] = []  # of the sources, where the user said to go on all the same
    winner: Winner | None = None

    @classmethod
    def read(cls, root: Path) -> Manifest:
        try:
            return cls.model_validate(json.loads((root / MANIFEST).read_bytes()))
        except ValueError as error:
            raise UserError(
                f"{root / MANIFEST} is damaged. Restore it, or start again with another output=."
            ) from error

    def write(self, root: Path) -> None:
        write_text(root / MANIFEST, json.dumps(self.model_dump(), indent=1) + "\n")


class _MendingLock(BaseJournalFileLock):
    """Dies with its holder, unlike Optuna's own, and cuts off the torn line that a dead holder may have left."""

    def __init__(self, journal: Path) -> None:
        self._journal, self._lock = journal, lock_of(journal.parent, ".journal.lock")

    def acquire(self) -> bool:
        self._lock.acquire()
        with self._journal.open("rb+") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            if file.read(1) not in (b"\n", b""):
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self._lock.release()


@contextmanager
def storage_errors() -> Iterator[None]:
    """Report a database's errors without its password."""
    try:
        yield
    except Exception as error:
        cause = error.__cause__ if isinstance(error, optuna.exceptions.StorageInternalError) else error
        if not type(cause).__module__.startswith("sqlalchemy"):
            raise
        raise _unreachable(cause) from None


def _unreachable(error: BaseException | None) -> UserError:
    message = " ".join(str(getattr(error, "orig", error)).split())[:300]
    password = os.environ.get(URL, "").rpartition("@")[0].split(":", 2)[2:]
    for piece in filter(None, "".join(password).split("@")):
        message = message.replace(piece, "***")
    return UserError(
        f"Cannot use the database in {URL} ({message}). Check the URL and the server, then run the command again."
    )


def open_storage(root: Path, manifest: Manifest) -> BaseStorage:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if manifest.database and not os.environ.get(URL):
        raise UserError(f"The study of {root} is in a database. Set {URL} to its URL.")
    if not manifest.database and not (root / JOURNAL).exists():
        raise UserError(f"{root / JOURNAL} is missing. Restore it, or start again with another output=.")
    try:
        if manifest.database:
            return RDBStorage(os.environ[URL], engine_kwargs={"pool_pre_ping": True})
        return JournalStorage(JournalFileBackend(str(root / JOURNAL), _MendingLock(root / JOURNAL)))
    except OSError:
        raise
    except Exception as error:
        if manifest.database:
            raise _unreachable(error.__cause__ or error) from None
        raise UserError(
            f"{root / JOURNAL} is damaged ({error}). Restore it, or start again with another output=."
        ) from error


def open_study(root: Path, manifest: Manifest, storage: BaseStorage | None = None) -> optuna.Study:
    try:
        return optuna.load_study(study_name=manifest.study, storage=storage or open_storage(root, manifest))
    except KeyError:
        place = f"The database in {URL}" if manifest.database else root / JOURNAL
        raise UserError(
            f"{place} lacks the study of {root}. Restore it, or start again with another output=."
        ) from None


def create_study(root: Path, manifest: Manifest) -> None:
    if not manifest.database:
        (root / JOURNAL).touch()
    directions = [METRICS[name].direction for name in manifest.objectives]
    optuna.create_study(study_name=manifest.study, storage=open_storage(root, manifest), directions=directions)

"""The note beside a result that says which W&B run it is, and whether W&B has it whole."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from glnpipe.support.files import write_text

RECEIPT, LOCK = ".wandb.json", ".wandb.lock"


class Receipt(BaseModel):
    """Losing one costs a question to the server. An empty one says that a command meant to log the result."""

    run_id: str | None = None
    subject: str | None = None
    destination: str | None = None
    whole: str | None = None  # the digest of the record that the destination has

    @classmethod
    def read(cls, directory: Path) -> Self | None:
        try:
            return cls.model_validate_json((directory / RECEIPT).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            return cls()

    def write(self, directory: Path) -> None:
        write_text(directory / RECEIPT, self.model_dump_json() + "\n")

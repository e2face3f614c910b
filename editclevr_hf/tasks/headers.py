"""The header of a submission: its task, whose it is, and for which data."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from editclevr_hf.data.parquet import opened
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import require_format

# 2 adds compact masks. 3 adds the task, the seed, a user's prompt, and compact independent masks.
FORMAT_VERSION = 3
_KEY = b"editclevr_submission"


@dataclass(frozen=True)
class Header:
    model: str
    digests: dict[str, str] = field(default_factory=dict)  # by split; empty if the data is unknown
    limits: dict[str, int | None] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # the model's recipe, for the record
    seed: int | None = None  # of the encoder's own randomness, where `encode` set that
    task: str | None = None  # None only for a user's own file, which has no header
    prompt: dict[str, Any] | None = None  # a user's own, as `own_prompt.record_of` describes it

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], columns: Collection[str] = ()) -> Self:
        """Read a header of any format. Formats 1 and 2 told the task by the file's columns."""
        if "task" in stored:
            return cls(**stored)
        if "vectors_before" in columns:
            return cls(**stored, task="objects")
        if "question_id" in columns:
            return cls(**stored, task="vqa")
        return cls(**stored, task=stored.get("details", {}).get("task"))

    @property
    def origin(self) -> dict[str, Any]:
        """What must stay the same for a run to resume. The limits may change."""
        origin = asdict(self)
        del origin["limits"], origin["prompt"]
        if self.prompt:  # its texts depend on the limits
            origin["prompt"] = self.prompt["digest"]
        return origin

    @property
    def has_weights(self) -> bool:
        """Whether the model ran in this package's process, which then hashed its weights."""
        return any(key.endswith("weights") for key in self.details)

    def to_metadata(self) -> dict[bytes, str]:
        """Return the header as a parquet file's metadata."""
        return {_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})}

    def require_same_data(self, source: Source, benchmark: str, splits: Collection[str]) -> None:
        """Refuse a submission that was made on other rows than these.

        `splits` are those that its ids fall in. If there are none, every split is checked, which
        gives a clearer error than unknown ids would.
        """
        if not self.digests:
            return
        stored = source.manifest.digests(benchmark)
        for split in splits or stored:
            if self.digests.get(split) != stored[split]:
                raise InputError(
                    f"the submission is for another dataset: its {split} has digest "
                    f"{self.digests.get(split)}, and that of {source.name} {stored[split]}"
                )


def read_header(path: Path, default: Header | None = None) -> Header:
    """Read a parquet file's header. A file without one is refused, unless there is a default."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a submission")
    with opened(path) as file:
        schema = file.schema_arrow
    text = (schema.metadata or {}).get(_KEY)
    if text is None:
        if default:
            return default
        raise InputError(f"{path} is not a submission; make one with write_submission or encode")
    stored = json.loads(text, parse_constant=str)  # a result, being JSON, could not hold NaN
    require_format(stored.pop("format_version", None), FORMAT_VERSION, str(path))
    return Header.from_stored(stored, schema.names)


def require_replaceable(path: Path) -> None:
    """Refuse a path that holds anything but a submission."""
    if path.exists():
        with error_context(f"{path} exists, and is left alone"):
            read_header(path)

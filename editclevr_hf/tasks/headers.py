"""The header of a submission, for either benchmark: whose it is, and for which data."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from editclevr_hf.data.parquet import opened
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.files import require_format

FORMAT_VERSION = 3  # 2 adds compact masks. 3 adds the seed, and compact independent masks
_KEY = b"editclevr_submission"


@dataclass(frozen=True)
class Header:
    model: str
    digests: dict[str, str] = field(default_factory=dict)  # by split; empty if tied by ids alone
    limits: dict[str, int | None] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # the model's recipe, for the record
    seed: int | None = None  # of the encoder's own randomness, where `encode` set that

    def to_metadata(self) -> dict[bytes, str]:
        return {_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})}

    def require_tie(self, source: Source, benchmark: str, splits: Collection[str]) -> None:
        """`splits` are those that the submission's ids fall in: none, if it is for other data."""
        stored = source.manifest.digests(benchmark)
        for split in (splits or stored) if self.digests else ():
            if self.digests.get(split) != stored[split]:
                raise InputError(
                    f"the submission is for another dataset: its {split} has digest "
                    f"{self.digests.get(split)}, and that of {source.name} {stored[split]}"
                )


def read_header(path: Path, default: Header | None = None) -> Header:
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a submission")
    with opened(path) as file:
        stamp = (file.schema_arrow.metadata or {}).get(_KEY)
    if stamp is None:
        if default:
            return default
        raise InputError(f"{path} is not a submission; make one with write_submission or encode")
    stored = json.loads(stamp, parse_constant=str)  # a result, being JSON, could not hold NaN
    require_format(stored.pop("format_version", None), FORMAT_VERSION, str(path))
    return Header(**stored)


def require_replaceable(path: Path) -> None:
    if path.exists():
        with error_context(f"{path} exists, and is left alone"):
            read_header(path)

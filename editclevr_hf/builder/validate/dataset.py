"""Check a built dataset: its files against the manifest, and its rows against the rules."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from huggingface_hub import DatasetCard

from editclevr_hf.builder.generate.workers import core_count, process_pool
from editclevr_hf.builder.validate import edit_rules, image_rules, pair_rules
from editclevr_hf.data.card import CARD_FILE, configs_lacking, write_card
from editclevr_hf.data.checksums import checksum
from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.manifest import Shard, StoredSplit, content_digest
from editclevr_hf.data.schema import ROW_KINDS, Row, features_of
from editclevr_hf.data.source import Source, read_shard
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, sha256_of
from editclevr_hf.hub.download import open_source
from editclevr_hf.progress import progress_bar
from editclevr_hf.specs.spec import Spec

_ROWS_WORTH_A_POOL = 500
_PAIR_COLUMNS = ("edits", "num_objects", "ood_core")
_ROW_RULES = {"pairs": pair_rules.check_row, "images": image_rules.check_row}


@dataclass(frozen=True)
class Violation:
    """`subject` is a row's id, or the file or split that breaks the rule."""

    subject: str
    rule: str
    found: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.rule}: {self.found}"


@dataclass(frozen=True)
class _ShardJob:
    spec: Spec
    split_name: str
    split: StoredSplit
    shard: Shard
    path: Path


def validate(
    data: StrPath, *, revision: str | None = None, splits: Sequence[str] | None = None
) -> list[Violation]:
    """Every broken rule in a folder or Hub dataset. An empty list means that it is sound.

    Args:
        data: A built folder, or a Hub id.
        revision: A branch, tag or commit of a Hub dataset.
        splits: Splits or configs; by default all.

    Returns:
        Each violation's `subject`, `rule` and what was `found`.
    """
    source = replace(open_source(data, revision), verifies=False)  # it says what has changed
    stored = {name: source.manifest.splits[name] for name in source.splits_named(splits)}
    violations = [*_check_card(source), *_check_shards(source, stored)]
    seen: Counter[str] = Counter()
    for name, split in stored.items():
        try:
            violations += _check_split(source, name, split, seen)
        except (InputError, IndexError, TypeError) as error:
            violations.append(Violation(name, "readable split", str(error)))
    for row_id, count in seen.items():
        if count > 1:
            violations.append(Violation(row_id, "unique id", f"{count} rows have it"))
    return list(dict.fromkeys(violations))


def _check_card(source: Source) -> Iterator[Violation]:
    path = source.fetch(CARD_FILE)
    if not path.exists():
        yield Violation(CARD_FILE, "card", "it is missing; run the build again to write it")
        return
    card = path.read_text("utf-8")
    actual, lacking = _metadata_of(card), configs_lacking(source.manifest, card)
    expected = _metadata_of(write_card(source.manifest, source.name))
    for key in ("configs", "dataset_info"):
        for entry in expected[key]:
            if entry not in actual.get(key, ()) and entry["config_name"] not in lacking:
                found = f"{key} of {entry['config_name']} is out of date"
                yield Violation(CARD_FILE, "card", found)


def _metadata_of(card: str) -> dict[str, Any]:
    return dict(DatasetCard(card, ignore_metadata_errors=True).data.to_dict())


def _check_shards(source: Source, splits: Mapping[str, StoredSplit]) -> Iterator[Violation]:
    jobs = []
    for name, split in splits.items():
        for shard in itertools.chain(split.shards, *split.subsets.values()):
            jobs.append(
                _ShardJob(source.spec_of(name), name, split, shard, source.fetch(shard.path))
            )
    total = sum(job.shard.rows for job in jobs)
    with process_pool(core_count()) as pool, progress_bar("Validating", total, "rows") as bar:
        map_jobs = pool.map if total >= _ROWS_WORTH_A_POOL else map
        for job, violations in zip(jobs, map_jobs(_check_shard, jobs), strict=True):
            yield from violations
            bar.update(job.shard.rows)


def _check_shard(job: _ShardJob) -> list[Violation]:
    spec, shard = job.spec, job.shard
    if not job.path.exists():
        return [Violation(shard.path, "file", "it is missing")]
    violations = []
    if sha256_of(job.path) != shard.sha256:
        violations.append(Violation(shard.path, "file", "it has changed since it was written"))
    key = ROW_KINDS[spec.row_kind].id_column
    try:
        for row in read_shard(job.path, spec, job.split.row_format, list(features_of(spec))):
            for rule, found in _check_row(spec, job.split_name, job.split, row):
                violations.append(Violation(row[key], rule, found))
    except InputError as error:
        violations.append(Violation(shard.path, "file", str(error)))
    return violations


def _check_row(spec: Spec, name: str, split: StoredSplit, stored: Row) -> Iterator[tuple[str, str]]:
    nulls = [column for column, value in stored.items() if value is None]
    if nulls:
        yield "no nulls", f"{', '.join(nulls)} is null"
        return
    try:
        row = decode_row(stored)
        yield from _ROW_RULES[spec.row_kind](spec, name, row, split.settings)
    except (OSError, LookupError, TypeError, ValueError) as error:
        yield "readable row", repr(error)
        return
    if checksum(row) != row["checksum"]:
        yield "checksum", "the pixels or labels have changed since the row was made"


def _check_split(
    source: Source, name: str, split: StoredSplit, seen: Counter[str]
) -> Iterator[Violation]:
    spec = source.spec_of(name)
    if name in source.manifest.at_odds_with(spec):
        yield Violation(name, "spec", "it was made from another one; build it again with --split")
        return
    key = ROW_KINDS[spec.row_kind].id_column
    columns = [key, "checksum", *_PAIR_COLUMNS] if spec.has_pairs else [key, "checksum"]
    rows = list(source.rows(name, columns))
    seen.update(row[key] for row in rows)
    if content_digest(row["checksum"] for row in rows) != split.digest:
        yield Violation(name, "digest", f"its {len(rows)} rows are not the {split.rows} written")
    if spec.has_pairs and not split.imported:
        for rule, found in edit_rules.check_balance(spec, name, rows):
            yield Violation(name, rule, found)
    subset = spec.subsets.get(name)
    if subset:
        copies = [row["checksum"] for row in source.rows(subset, ["checksum"])]
        if copies != [row["checksum"] for row in rows if row["ood_core"]]:
            yield Violation(subset, "subset", f"it is not the rows of {name} with ood_core set")

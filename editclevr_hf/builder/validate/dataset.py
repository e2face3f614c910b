"""Check a built dataset: its files against the manifest, and its rows against the rules."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from huggingface_hub import DatasetCard

from editclevr_hf.builder.generate.workers import core_count, process_pool
from editclevr_hf.builder.validate import edit_rules, image_rules, pair_rules
from editclevr_hf.data.card import CARD_FILE, write_card
from editclevr_hf.data.columns import checksum, decode_row
from editclevr_hf.data.manifest import Shard, StoredSplit, content_digest
from editclevr_hf.data.parquet import read_rows
from editclevr_hf.data.schema import ROW_KINDS, Row, features_of
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, sha256_of
from editclevr_hf.hub.download import open_source
from editclevr_hf.progress import progress_bar
from editclevr_hf.specs.spec import Spec

_ROWS_WORTH_A_POOL = 500
_PAIR_COLUMNS = ("edited_object", "edit_factor", "edits", "num_objects", "ood_core")
_ROW_RULES = {"objects": pair_rules.check_row, "answers": image_rules.check_row}


@dataclass(frozen=True)
class Violation:
    """`subject` is a row's id, or the file or split that breaks the rule."""

    subject: str
    rule: str
    found: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.rule}: {self.found}"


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
    jobs = [
        (source.spec_of(name), name, split, shard, source.fetch(shard.path))
        for name, split in stored.items()
        for group in (split.shards, *split.subsets.values())
        for shard in group
    ]
    violations, total = list(_check_card(source)), sum(job[3].rows for job in jobs)
    with process_pool(core_count()) as pool, progress_bar("Validating", total, "rows") as bar:
        spread = pool.map if total >= _ROWS_WORTH_A_POOL else map
        for job, found in zip(jobs, spread(_check_shard, jobs), strict=True):
            violations += found
            bar.update(job[3].rows)
    seen: Counter[str] = Counter()
    for name, split in stored.items():
        try:
            violations += _check_split(source, name, split, seen)
        except (InputError, IndexError, TypeError) as error:
            violations.append(Violation(name, "readable split", str(error)))
    violations += [
        Violation(name, "unique id", f"{n} rows have it") for name, n in seen.items() if n > 1
    ]
    return list(dict.fromkeys(violations))


def _check_card(source: Source) -> Iterator[Violation]:
    path = source.fetch(CARD_FILE)
    if not path.exists():
        yield Violation(CARD_FILE, "card", "it is missing; run the build again to write it")
        return
    actual, expected = (
        DatasetCard(text, ignore_metadata_errors=True).data.to_dict()
        for text in (path.read_text("utf-8"), write_card(source.manifest, source.name))
    )
    for key in ("configs", "dataset_info"):
        for entry in expected[key]:
            if entry not in actual.get(key, ()):
                yield Violation(
                    CARD_FILE, "card", f"{key} of {entry['config_name']} is out of date"
                )


def _check_shard(job: tuple[Spec, str, StoredSplit, Shard, Path]) -> list[Violation]:
    spec, name, split, shard, path = job
    if not path.exists():
        return [Violation(shard.path, "file", "it is missing")]
    violations = []
    if sha256_of(path) != shard.sha256:
        violations.append(Violation(shard.path, "file", "it has changed since it was written"))
    key = ROW_KINDS[spec.task].id_column
    try:
        for row in read_rows(path, list(features_of(spec))):
            violations += [
                Violation(row[key], *broken) for broken in _check_row(spec, name, split, row)
            ]
    except InputError as error:
        violations.append(Violation(shard.path, "file", str(error)))
    return violations


def _check_row(spec: Spec, name: str, split: StoredSplit, stored: Row) -> Iterator[tuple[str, str]]:
    if nulls := [column for column, value in stored.items() if value is None]:
        yield "no nulls", f"{', '.join(nulls)} is null"
        return
    try:
        row = decode_row(stored)
        yield from _ROW_RULES[spec.task](spec, name, row, split.settings)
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
    key, of_pairs = ROW_KINDS[spec.task].id_column, spec.task == "objects"
    columns = [key, "checksum", *(c for c in _PAIR_COLUMNS if c in features_of(spec))]
    rows = list(source.rows(name, columns))
    seen.update(row[key] for row in rows)
    if content_digest(row["checksum"] for row in rows) != split.digest:
        yield Violation(name, "digest", f"its {len(rows)} rows are not the {split.rows} written")
    if of_pairs and not split.imported:
        yield from (Violation(name, *one) for one in edit_rules.check_balance(spec, name, rows))
    if subset := spec.subsets.get(name):
        copies = [row["checksum"] for row in source.rows(subset, ["checksum"])]
        if copies != [row["checksum"] for row in rows if row["ood_core"]]:
            yield Violation(subset, "subset", f"it is not the rows of {name} with ood_core set")

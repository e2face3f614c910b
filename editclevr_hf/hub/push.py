"""Publish a built folder, and the metrics, on the Hub.

The card lists each config's files, and files are named by their content. So new files can go up
in any number of commits without readers noticing, and one commit of the card switches over.
"""

from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, DatasetCard

from editclevr_hf.data.card import CARD_FILE, foreign_entries, is_generated, write_card
from editclevr_hf.data.manifest import CONTENT_NAMED, Manifest
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.hub.repo import Repo
from editclevr_hf.progress import logger
from editclevr_hf.specs.spec import MANIFEST_FILE, PAIRS

FILES_PER_COMMIT = 90  # the Hub asks for fewer than 100
# Without a card that names files, `datasets` would load whichever shards had arrived.
_PLACEHOLDER = b"""---
configs:
- config_name: default
  data_files: upload-in-progress.parquet
---
The first upload is in progress.
"""


@dataclass(frozen=True)
class Changes:
    """What a push did to one repository, or would do."""

    repo: str
    uploaded: list[str]
    deleted: list[str]
    commit: str | None

    def __str__(self) -> str:
        lines = [f"  + {path}" for path in self.uploaded] + [f"  - {path}" for path in self.deleted]
        return "\n".join([f"{self.repo}:", *lines]) if lines else f"{self.repo}: up to date"


def push_dataset(
    source: Source, splits: list[str], repo: Repo, private: bool, tag: str | None
) -> Changes:
    repo.open(private)
    card, stored = repo.read(CARD_FILE), repo.read(MANIFEST_FILE)
    published = Manifest.from_json(stored, repo.name) if stored else Manifest()
    manifest = published
    for name in splits:
        manifest = manifest.with_splits(source.spec_of(name), {name: source.manifest.splits[name]})
    if others := [name for spec in manifest.present for name in manifest.at_odds_with(spec)]:
        raise InputError(
            f"{repo.name} has {others[0]} from another spec; push that split too, "
            "or choose another repository"
        )
    if len({split.imported for split in manifest.of(PAIRS).values()}) > 1:
        raise InputError(f"{repo.name} would mix the authors' pairs with generated ones")
    metadata = _earlier_metadata(repo, card, published)
    texts = {
        MANIFEST_FILE: manifest.to_json().encode(),
        CARD_FILE: write_card(manifest, repo.name, metadata).encode(),
    }
    texts = {path: text for path, text in texts.items() if text != repo.read(path)}
    new = sorted(manifest.files - repo.files)
    if lost := set(new) - source.manifest.files:
        raise InputError(f"{repo.name} lacks {min(lost)}; push that split again too")
    patterns = _patterns(foreign_entries(metadata, manifest)["configs"])
    old = sorted(
        path
        for path in repo.files - manifest.files
        if CONTENT_NAMED.fullmatch(path) and not any(fnmatch(path, one) for one in patterns)
    )
    if tag:
        repo.require_free_tag(tag, moving=bool(new or texts or old))

    additions: list[Any] = [CommitOperationAdd(path, source.fetch(path)) for path in new]
    if len(additions) > FILES_PER_COMMIT and not metadata.get("configs"):
        additions.insert(0, CommitOperationAdd(CARD_FILE, _PLACEHOLDER))
    while len(additions) > FILES_PER_COMMIT:
        repo.commit(additions[:FILES_PER_COMMIT], "Upload shards for the next release")
        del additions[:FILES_PER_COMMIT]
    deletions = [CommitOperationDelete(path) for path in old]
    room = FILES_PER_COMMIT - len(additions)
    switch = [CommitOperationAdd(path, text) for path, text in texts.items()]
    repo.commit([*additions, *switch, *deletions[:room]], f"Publish {', '.join(splits)}")
    for start in range(room, len(deletions), FILES_PER_COMMIT):
        repo.commit(deletions[start : start + FILES_PER_COMMIT], "Remove superseded shards")
    if tag:
        repo.tag(tag)
    return Changes(f"datasets/{repo.name}", [*new, *texts], old, repo.head)


def _earlier_metadata(repo: Repo, card: bytes | None, published: Manifest) -> dict[str, Any]:
    """The Hub card's YAML, if nobody's data would be hidden by replacing that card."""
    text = (card or b"").decode(errors="replace")
    metadata = dict(DatasetCard(text, ignore_metadata_errors=True).data.to_dict()) if text else {}
    if not published.splits and card != _PLACEHOLDER:
        configs = metadata.get("configs") or []
        data = {path for path in repo.files - {CARD_FILE} if not path.startswith((".", "LICENSE"))}
        if len(configs) > len(foreign_entries(metadata, published)["configs"]) or (
            data and not configs
        ):
            raise InputError(
                f"{repo.name} holds a dataset that editclevr-hf did not publish, and that the "
                "new card would hide; choose another repository"
            )
    if card not in (None, _PLACEHOLDER) and not is_generated(card):
        logger.warning(
            f"The prose of {repo.name}'s card is replaced; the old one stays in its history."
        )
    return metadata


def _patterns(entry: Any) -> list[str]:
    """Every string in a card's `configs`, and so every file pattern."""
    if isinstance(entry, dict | list):
        children = entry.values() if isinstance(entry, dict) else entry
        return [pattern for child in children for pattern in _patterns(child)]
    return [str(entry)]


def push_metric(script: Path, space: Repo, private: bool) -> Changes:
    space.open(private)
    files = [script, script.with_name(CARD_FILE)]
    changed = [path for path in files if path.read_bytes() != space.read(path.name)]
    additions = [CommitOperationAdd(path.name, path.read_bytes()) for path in changed]
    space.commit(additions, "Update the metric")
    return Changes(f"spaces/{space.name}", [path.name for path in changed], [], space.head)

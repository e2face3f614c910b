"""Publish a built folder, and the metrics, on the Hub.

The card lists each config's files, and files are named by their content. So new files can go up
in any number of commits without readers noticing, and one commit of the card switches over.
"""

import tempfile
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, DatasetCard

from editclevr_hf.data.card import CARD_FILE, foreign_entries, is_generated, write_card
from editclevr_hf.data.converting import converted
from editclevr_hf.data.manifest import CONTENT_NAMED, Manifest
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.hub.leaderboards import EVAL_FILE, is_generated_eval_file, write_eval_file
from editclevr_hf.hub.repo import Repo
from editclevr_hf.progress import logger
from editclevr_hf.specs.spec import EDITCLEVR, MANIFEST_FILE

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
class PushSummary:
    """What a push did to one repository, or would do."""

    repo: str
    uploaded: list[str]
    deleted: list[str]
    commit: str | None

    def __str__(self) -> str:
        if not self.uploaded and not self.deleted:
            return f"{self.repo}: up to date"
        lines = [f"{self.repo}:"]
        lines += [f"  + {path}" for path in self.uploaded]
        lines += [f"  - {path}" for path in self.deleted]
        return "\n".join(lines)


def push_dataset(
    source: Source, splits: list[str], repo: Repo, private: bool, tag: str | None
) -> PushSummary:
    """Publish some splits of a build. The repository's other splits stay as they are."""
    repo.open(private)
    card = repo.read(CARD_FILE)
    stored_manifest = repo.read(MANIFEST_FILE)
    published = Manifest.from_json(stored_manifest, repo.name) if stored_manifest else Manifest()
    with tempfile.TemporaryDirectory() as scratch:
        source = _in_published_format(source, splits, published, Path(scratch))
        return _publish(source, splits, repo, published, card, tag)


def _in_published_format(
    source: Source, splits: list[str], published: Manifest, scratch: Path
) -> Source:
    """Give each pushed split the row format of the published splits that stay beside it."""
    for name in splits:
        split = source.manifest.splits[name]
        beside = published.of(split.benchmark)
        formats = [beside[other].row_format for other in beside if other not in splits]
        if formats and formats[0] != split.row_format:
            source = converted(source, name, formats[0], scratch)
    return source


def _publish(
    source: Source,
    splits: list[str],
    repo: Repo,
    published: Manifest,
    card: bytes | None,
    tag: str | None,
) -> PushSummary:
    manifest = _merged_manifest(published, source, splits, repo.name)
    _require_no_new_mix(manifest, splits, [published, source.manifest], repo.name)
    metadata = _earlier_metadata(repo, card, published)
    texts = {
        MANIFEST_FILE: manifest.to_json().encode(),
        CARD_FILE: write_card(manifest, repo.name, metadata).encode(),
    }
    if _writes_eval_file(repo, manifest):
        texts[EVAL_FILE] = write_eval_file(manifest).encode()
    changed_texts = {path: text for path, text in texts.items() if text != repo.read(path)}
    new_files = sorted(manifest.files - repo.files)
    unavailable = set(new_files) - source.manifest.files
    if unavailable:
        raise InputError(f"{repo.name} lacks {min(unavailable)}; push that split again too")
    old_files = _superseded_files(repo, manifest, metadata)
    if tag:
        repo.require_free_tag(tag, moving=bool(new_files or changed_texts or old_files))

    additions: list[Any] = [CommitOperationAdd(path, source.fetch(path)) for path in new_files]
    if len(additions) > FILES_PER_COMMIT and not metadata.get("configs"):
        additions.insert(0, CommitOperationAdd(CARD_FILE, _PLACEHOLDER))
    switch = [CommitOperationAdd(path, text) for path, text in changed_texts.items()]
    deletions = [CommitOperationDelete(path) for path in old_files]
    _commit_in_steps(repo, additions, switch, deletions, f"Publish {', '.join(splits)}")
    if tag:
        repo.tag(tag)
    return PushSummary(f"datasets/{repo.name}", [*new_files, *changed_texts], old_files, repo.head)


def _writes_eval_file(repo: Repo, manifest: Manifest) -> bool:
    """Tell whether there is a suite to list, and no file of the owner's own in the way."""
    published = repo.read(EVAL_FILE)
    if published is not None and not is_generated_eval_file(published):
        logger.info(f"{repo.name}'s {EVAL_FILE} was written or edited by hand, and is left alone.")
        return False
    return any(split in manifest.splits for spec in manifest.present for split in spec.test_splits)


def _merged_manifest(
    published: Manifest, source: Source, splits: list[str], repo_name: str
) -> Manifest:
    """Add the pushed splits to the published ones, if they belong together."""
    manifest = published
    for name in splits:
        manifest = manifest.with_splits(source.spec_of(name), {name: source.manifest.splits[name]})
    for spec in manifest.present:
        conflicting = manifest.at_odds_with(spec)
        if conflicting:
            raise InputError(
                f"{repo_name} has {conflicting[0]} from another spec; push that split too, "
                "or choose another repository"
            )
    if len({split.imported for split in manifest.of(EDITCLEVR).values()}) > 1:
        raise InputError(f"{repo_name} would mix the authors' pairs with generated ones")
    return manifest


def _require_no_new_mix(
    merged: Manifest, pushed: list[str], origins: list[Manifest], repo_name: str
) -> None:
    """Refuse a split of another engine or noise than the published ones that it is scored with.

    A mix that one of the `origins` already has is allowed, since older builds could make it.
    """
    for name in pushed:
        for other in merged.splits_scored_with(name):
            ours, theirs = _rendering(merged, name), _rendering(merged, other)
            known = [(_rendering(origin, name), _rendering(origin, other)) for origin in origins]
            if ours != theirs and (ours, theirs) not in known:
                raise InputError(
                    f"{repo_name} has {other} from {theirs}, and {name} from {ours} would be "
                    f"scored together with it. Build {name} with the published engine and noise, "
                    f"push {other} too, or choose another repository"
                )


def _rendering(manifest: Manifest, name: str) -> str | None:
    """Describe a split's engine and noise, or return None if the manifest lacks it."""
    split = manifest.splits.get(name)
    if split is None:
        return None
    engine = "cycles" if split.imported else split.settings.engine
    return f"the {engine} engine with {split.settings.noise} noise"


def _superseded_files(repo: Repo, manifest: Manifest, metadata: dict[str, Any]) -> list[str]:
    """Return our shards that neither the manifest nor anyone else's config in the card uses."""
    foreign_patterns = _strings_in(foreign_entries(metadata, manifest)["configs"])
    superseded = []
    for path in sorted(repo.files - manifest.files):
        is_used = any(fnmatch(path, pattern) for pattern in foreign_patterns)
        if CONTENT_NAMED.fullmatch(path) and not is_used:
            superseded.append(path)
    return superseded


def _commit_in_steps(
    repo: Repo, additions: list[Any], switch: list[Any], deletions: list[Any], message: str
) -> None:
    """Commit the `switch` to the new card no earlier than any addition, nor after any deletion."""
    while len(additions) > FILES_PER_COMMIT:
        repo.commit(additions[:FILES_PER_COMMIT], "Upload shards for the next release")
        additions = additions[FILES_PER_COMMIT:]
    room = FILES_PER_COMMIT - len(additions)
    repo.commit([*additions, *switch, *deletions[:room]], message)
    for start in range(room, len(deletions), FILES_PER_COMMIT):
        repo.commit(deletions[start : start + FILES_PER_COMMIT], "Remove superseded shards")


def _earlier_metadata(repo: Repo, card: bytes | None, published: Manifest) -> dict[str, Any]:
    """Return the YAML of the card on the Hub, after checking that the card may be replaced."""
    metadata: dict[str, Any] = {}
    if card:
        text = card.decode(errors="replace")
        metadata = dict(DatasetCard(text, ignore_metadata_errors=True).data.to_dict())
    is_first_push = not published.splits and card != _PLACEHOLDER
    if is_first_push and _would_hide_data(repo, metadata, published):
        raise InputError(
            f"{repo.name} holds a dataset that editclevr-hf did not publish, and that the "
            "new card would hide; choose another repository"
        )
    if card not in (None, _PLACEHOLDER) and not is_generated(card):
        logger.warning(
            f"The prose of {repo.name}'s card is replaced; the old one stays in its history."
        )
    return metadata


def _would_hide_data(repo: Repo, metadata: dict[str, Any], published: Manifest) -> bool:
    """Tell whether someone else's data would stop loading under our card."""
    configs = metadata.get("configs")
    if configs:
        kept_configs = foreign_entries(metadata, published)["configs"]
        return len(kept_configs) < len(configs)
    # Without configs, `datasets` loads whatever files it finds. Under our card it would not.
    return any(not path.startswith((".", "LICENSE")) for path in repo.files - {CARD_FILE})


def _strings_in(entry: Any) -> list[str]:
    """Return every value nested in a card's `configs`, and so every file pattern."""
    if isinstance(entry, dict):
        return _strings_in(list(entry.values()))
    if not isinstance(entry, list):
        return [str(entry)]
    strings = []
    for child in entry:
        strings += _strings_in(child)
    return strings


def push_metric(script: Path, space: Repo, private: bool) -> PushSummary:
    """Publish a metric's script and card to its Space, where they differ from what is there."""
    space.open(private)
    files = [script, script.with_name(CARD_FILE)]
    changed = [path for path in files if path.read_bytes() != space.read(path.name)]
    additions = [CommitOperationAdd(path.name, path.read_bytes()) for path in changed]
    space.commit(additions, "Update the metric")
    return PushSummary(f"spaces/{space.name}", [path.name for path in changed], [], space.head)

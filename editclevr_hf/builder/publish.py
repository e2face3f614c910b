"""`push`: check a built folder, and publish it with its metrics."""

from collections.abc import Sequence
from pathlib import Path

from editclevr_hf.builder.validate.dataset import validate
from editclevr_hf.data.schema import ROW_KINDS
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.hub.download import is_hub_id, open_source
from editclevr_hf.hub.metric_scripts import metric_scripts
from editclevr_hf.hub.push import PushSummary, push_dataset, push_metric
from editclevr_hf.hub.repo import Repo

_MAX_VIOLATIONS_SHOWN = 10


def push(
    directory: StrPath,
    repo_id: str,
    *,
    splits: Sequence[str] | None = None,
    private: bool = False,
    tag: str | None = None,
    dry_run: bool = False,
    metrics: bool = True,
) -> list[PushSummary]:
    """Validate and upload a folder's splits, or those named; other splits on the Hub stay.

    Args:
        directory: A built folder.
        repo_id: Such as "owner/editclevr".
        splits: Splits or configs; by default all.
        private: For repositories that this call creates.
        tag: A name for this release.
        dry_run: Lists what would change, and changes nothing.
        metrics: Whether the evaluate modules go to Spaces of the same owner.

    Returns:
        For each repository, the files that were uploaded and deleted, and the commit.
    """
    if not is_hub_id(repo_id):
        raise InputError(f"{repo_id} is not a Hub id such as owner/editclevr")
    if not Path(directory).is_dir():
        raise InputError(f"{directory} is not a folder")
    source = open_source(directory)
    chosen = source.splits_named(splits)
    repo = Repo(repo_id, "dataset", dry_run=dry_run)
    violations = validate(directory, splits=chosen)
    if violations:
        listed = "\n".join(str(violation) for violation in violations[:_MAX_VIOLATIONS_SHOWN])
        raise InputError(
            f"{directory} breaks {len(violations)} rules; nothing was pushed:\n{listed}"
        )
    changes = [push_dataset(source, chosen, repo, private, tag)]
    if metrics:
        owner = repo_id.split("/")[0]
        metric_names: set[str] = set()
        for split in chosen:
            metric_names.update(ROW_KINDS[source.spec_of(split).row_kind].metrics)
        for name in sorted(metric_names):
            space = Repo(f"{owner}/{name}", "space", dry_run=dry_run)
            changes.append(push_metric(metric_scripts()[name], space, private))
    return changes

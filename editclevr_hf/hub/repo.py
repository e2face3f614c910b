"""One Hub repository, pinned to a commit: writes fail if anyone else has written since."""

import time
from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from editclevr_hf.errors import InputError
from editclevr_hf.hub.errors import (
    Failure,
    HubError,
    HubUnreachable,
    failure_of,
    hub_errors,
    redacted,
)
from editclevr_hf.progress import logger

T = TypeVar("T")

RETRY_SECONDS = (1, 5, 20, 60, 120, 180)  # outlasts the Hub's rate limits, of five minutes
_FIRST_CONTACT_RETRIES = 2
_LONGEST_WAIT = 600  # seconds


class Repo:
    """A dataset or a Space on the Hub. With `dry_run`, it is read but never written."""

    def __init__(self, name: str, kind: str, *, dry_run: bool) -> None:
        self.name = name
        self._kind = kind
        self._dry_run = dry_run
        self._api = HfApi()
        self.head: str | None = None
        self.files: set[str] = set()
        self._texts: dict[str, bytes] = {}  # what has been read or written, as of `head`
        self._reached = False  # whether the Hub has answered yet
        if not dry_run and get_token() is None:
            raise HubError("pushing needs a Hub token: run `hf auth login`, or set HF_TOKEN")

    def open(self, private: bool) -> None:
        """Pin the newest commit, creating the repository if need be."""
        try:
            info = self._call(self._info_if_exists)
        except HubUnreachable:
            if not self._dry_run:
                raise
            logger.warning(
                f"The Hub cannot be reached, so this lists what an empty {self.name} would get."
            )
            return
        if info is None and not self._dry_run:
            sdk = "static" if self._kind == "space" else None
            self._call(self._api.create_repo, private=private, exist_ok=True, space_sdk=sdk)
            info = self._call(self._api.repo_info)
        if info is None:
            return
        if private and not info.private:
            raise InputError(f"{self.name} already exists and is public; change that on the Hub")
        self.head = info.sha
        self.files = set(self._call(self._api.list_repo_files, revision=self.head))

    def read(self, path: str) -> bytes | None:
        """Return a file's content at the pinned commit, or None if there is no such file."""
        if path not in self.files:
            return None
        local = self._call(self._api.hf_hub_download, filename=path, revision=self.head)
        self._texts[path] = Path(str(local)).read_bytes()
        return self._texts[path]

    def commit(self, operations: Sequence[Any], message: str) -> None:
        """Commit on top of the pinned commit, and pin the new one."""
        if not operations or self._dry_run:
            return
        files, texts = self._contents_after(operations)
        attempts = 0

        def create(name: str, **options: Any) -> str:
            nonlocal attempts
            attempts += 1
            # A commit whose answer was lost may have landed, or land while it is sent again.
            is_retry = attempts > 1
            landed = self._head_holding(files, texts) if is_retry else None
            if landed:
                return landed
            fresh = [copy(operation) for operation in operations]  # the client marks them as used
            try:
                commit = self._api.create_commit(name, fresh, commit_message=message, **options)
            except Exception:
                landed = self._head_holding(files, texts) if is_retry else None
                if landed:
                    return landed
                raise
            return str(commit.oid)

        self.head = self._call(create, parent_commit=self.head)
        self.files, self._texts = files, texts

    def _contents_after(self, operations: Sequence[Any]) -> tuple[set[str], dict[str, bytes]]:
        """Return the files, and the known texts, that the repository holds after a commit."""
        files, texts = set(self.files), dict(self._texts)
        for operation in operations:
            if isinstance(operation, CommitOperationAdd):
                files.add(operation.path_in_repo)
                if isinstance(operation.path_or_fileobj, bytes):
                    texts[operation.path_in_repo] = operation.path_or_fileobj
            else:
                files.discard(operation.path_in_repo)
        return files, texts

    def _head_holding(self, files: set[str], texts: dict[str, bytes]) -> str | None:
        """Return the newest commit, if it is new and holds just these files and texts.

        Shards are named by their content, so their names are enough to compare.
        """
        head = self._api.repo_info(self.name, repo_type=self._kind).sha
        if head == self.head:
            return None
        at_head: dict[str, Any] = {"repo_id": self.name, "repo_type": self._kind, "revision": head}
        if set(self._api.list_repo_files(**at_head)) != files:
            return None
        for path, text in texts.items():
            if Path(self._api.hf_hub_download(filename=path, **at_head)).read_bytes() != text:
                return None
        return head

    def require_free_tag(self, tag: str, *, moving: bool) -> None:
        """Raise an InputError if tagging would move an existing tag.

        A rerun may find its own tag at the head. `moving` says that the head is about to change.
        """
        if tag in self._tags() and (moving or self._commit_of_tag(tag) != self.head):
            raise InputError(f"{self.name} already has a tag {tag}; choose another name")

    def tag(self, tag: str) -> None:
        """Tag the pinned commit, unless the tag exists."""

        def create(name: str, **options: Any) -> None:
            if tag not in self._tags():  # asked at each try, since one may have landed unanswered
                self._api.create_tag(name, tag=tag, revision=self.head, **options)

        if not self._dry_run:
            self._call(create)

    def _tags(self) -> set[str]:
        refs = self._call(self._api.list_repo_refs).tags if self.head else []
        return {ref.name for ref in refs}

    def _commit_of_tag(self, tag: str) -> str | None:
        return self._call(self._api.repo_info, revision=tag).sha

    def _info_if_exists(self, name: str, **options: Any) -> Any:
        try:
            return self._api.repo_info(name, **options)
        except RepositoryNotFoundError:
            return None

    def _call(self, method: Callable[..., T], **options: Any) -> T:
        """Call a method of the client on this repository, and retry transient failures."""
        attempt = 0
        with hub_errors(f"pushing to {self.name} stopped, and what it publishes is whole"):
            while True:
                try:
                    answer = method(self.name, repo_type=self._kind, **options)
                except Exception as error:
                    failure = failure_of(error)
                    if failure is None or attempt >= self._retries_for(failure):
                        raise
                    _wait_before_retry(failure, attempt)
                    attempt += 1
                else:
                    self._reached = True
                    return answer

    def _retries_for(self, failure: Failure) -> int:
        if not failure.transient:
            return 0
        if failure.unreachable and not self._reached:
            # A machine that is offline should be told so soon.
            return 0 if self._dry_run else _FIRST_CONTACT_RETRIES
        return len(RETRY_SECONDS)


def _wait_before_retry(failure: Failure, attempt: int) -> None:
    pause = min(max(RETRY_SECONDS[attempt], failure.wait), _LONGEST_WAIT)
    cause, _, _ = failure.reason.partition("; run")  # without the advice to run it again
    logger.warning(f"Trying again in {pause} s: {redacted(cause)}.")
    time.sleep(pause)

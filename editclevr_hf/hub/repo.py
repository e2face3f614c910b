"""One Hub repository, pinned to a commit: writes fail if anyone else has written since."""

import itertools
import time
from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from editclevr_hf.errors import InputError
from editclevr_hf.hub.errors import (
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
_LONGEST_WAIT = 600


class Repo:
    def __init__(self, name: str, kind: str, *, dry_run: bool) -> None:
        self.name, self._kind, self._dry_run = name, kind, dry_run
        self._api = HfApi()
        self.head: str | None = None
        self.files: set[str] = set()
        self._texts: dict[str, bytes] = {}  # what has been read or written, as of `head`
        self._reached = False
        if not dry_run and get_token() is None:
            raise HubError("pushing needs a Hub token: run `hf auth login`, or set HF_TOKEN")

    def open(self, private: bool) -> None:
        """Pin the newest commit, creating the repository if need be."""
        try:
            info = self._call(self._info)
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
        if path not in self.files:
            return None
        local = self._call(self._api.hf_hub_download, filename=path, revision=self.head)
        self._texts[path] = Path(str(local)).read_bytes()
        return self._texts[path]

    def commit(self, operations: Sequence[Any], message: str) -> None:
        if not operations or self._dry_run:
            return
        added = {op.path_in_repo: op for op in operations if isinstance(op, CommitOperationAdd)}
        files = (self.files - {op.path_in_repo for op in operations}) | set(added)
        sent = {path: op.path_or_fileobj for path, op in added.items()}
        texts = self._texts | {path: text for path, text in sent.items() if isinstance(text, bytes)}
        tried = False

        def create(name: str, **options: Any) -> str:
            nonlocal tried
            # A commit whose answer was lost may have landed, or land while it is sent again.
            if tried and (head := self._head_holding(files, texts)):
                return head
            again, tried = tried, True
            fresh = [copy(operation) for operation in operations]  # the client marks them as used
            try:
                return str(
                    self._api.create_commit(name, fresh, commit_message=message, **options).oid
                )
            except Exception:
                if again and (head := self._head_holding(files, texts)):
                    return head
                raise

        self.head = self._call(create, parent_commit=self.head)
        self.files, self._texts = files, texts

    def _head_holding(self, files: set[str], texts: dict[str, bytes]) -> str | None:
        """The newest commit, if it holds just this. Shards are named by their content."""
        place: dict[str, Any] = {"repo_id": self.name, "repo_type": self._kind}
        place["revision"] = head = self._api.repo_info(**place).sha
        if head == self.head or set(self._api.list_repo_files(**place)) != files:
            return None
        found = {path: Path(self._api.hf_hub_download(filename=path, **place)) for path in texts}
        return head if all(found[path].read_bytes() == texts[path] for path in texts) else None

    def require_free_tag(self, tag: str, *, moving: bool) -> None:
        """A release's name is never moved, but a rerun may find its own tag."""
        if tag in self._tags() and (moving or self._tagged(tag) != self.head):
            raise InputError(f"{self.name} already has a tag {tag}; choose another name")

    def tag(self, tag: str) -> None:
        def create(name: str, **options: Any) -> None:
            if tag not in self._tags():  # asked at each try, since one may have landed unanswered
                self._api.create_tag(name, tag=tag, revision=self.head, **options)

        if not self._dry_run:
            self._call(create)

    def _tags(self) -> set[str]:
        refs = self._call(self._api.list_repo_refs).tags if self.head else []
        return {ref.name for ref in refs}

    def _tagged(self, tag: str) -> str | None:
        return self._call(self._api.repo_info, revision=tag).sha

    def _info(self, name: str, **options: Any) -> Any:
        try:
            return self._api.repo_info(name, **options)
        except RepositoryNotFoundError:
            return None

    def _call(self, method: Callable[..., T], **options: Any) -> T:
        with hub_errors(f"pushing to {self.name} stopped, and what it publishes is whole"):
            for attempt in itertools.count():
                try:
                    answer = method(self.name, repo_type=self._kind, **options)
                    break
                except Exception as error:
                    failure = failure_of(error)
                    if not (failure and failure.passing and attempt < len(RETRY_SECONDS)):
                        raise
                    # A machine that is offline should be told so soon.
                    patience = 0 if self._dry_run else _FIRST_CONTACT_RETRIES
                    if failure.unreachable and not self._reached and attempt >= patience:
                        raise
                    pause = min(max(RETRY_SECONDS[attempt], failure.wait), _LONGEST_WAIT)
                    cause = redacted(failure.reason.partition("; run")[0])
                    logger.warning(f"Trying again in {pause} s: {cause}.")
                    time.sleep(pause)
        self._reached = True
        return answer

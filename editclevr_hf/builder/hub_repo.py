"""One Hub repository, pinned to a commit: writes fail if anyone else has written since."""

import time
from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.utils import httpx

from editclevr_hf.builder.hub_errors import HubError, hub_errors
from editclevr_hf.errors import InputError
from editclevr_hf.progress import say

T = TypeVar("T")

RETRY_SECONDS = (1, 5, 20)


class Repo:
    def __init__(self, name: str, kind: str, *, dry_run: bool) -> None:
        self.name, self._kind, self._dry_run = name, kind, dry_run
        self._api = HfApi()
        self.head: str | None = None
        self.files: set[str] = set()
        if not dry_run and get_token() is None:
            raise HubError("pushing needs a Hub token: run `hf auth login`, or set HF_TOKEN")

    def open(self, private: bool) -> None:
        """Pin the newest commit, creating the repository if need be."""
        info = self._call(self._info)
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
        return Path(str(local)).read_bytes()

    def commit(self, operations: Sequence[Any], message: str) -> None:
        def create(name: str, **options: Any) -> str:
            # The client marks operations as used, so each try gets its own.
            fresh = [copy(operation) for operation in operations]
            return str(self._api.create_commit(name, fresh, commit_message=message, **options).oid)

        if operations and not self._dry_run:
            self.head = self._call(create, parent_commit=self.head)

    def require_free_tag(self, tag: str, *, moving: bool) -> None:
        """A release's name is never moved, but a rerun may find its own tag."""
        if tag in self._tags() and (moving or self._tagged(tag) != self.head):
            raise InputError(f"{self.name} already has a tag {tag}; choose another name")

    def tag(self, tag: str) -> None:
        if not self._dry_run and tag not in self._tags():
            self._call(self._api.create_tag, tag=tag, revision=self.head)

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
            for pause in RETRY_SECONDS:
                try:
                    return method(self.name, repo_type=self._kind, **options)
                except (HfHubHTTPError, httpx.TransportError) as error:
                    status = error.response.status_code if isinstance(error, HfHubHTTPError) else 0
                    if status and status != 429 and status < 500:
                        raise
                    say(f"The Hub failed ({status or 'no connection'}); trying in {pause} s.")
                    time.sleep(pause)
            return method(self.name, repo_type=self._kind, **options)

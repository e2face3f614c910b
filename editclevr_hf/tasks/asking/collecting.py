"""Collect a model's replies into a submission. Each is saved as it comes, so a run resumes."""

import itertools
import json
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from editclevr_hf.errors import EditCLEVRError, InputError
from editclevr_hf.files import exclusive
from editclevr_hf.progress import logger, progress_bar
from editclevr_hf.results.outputs import make_room
from editclevr_hf.tasks.asking.requests import Request, Requests
from editclevr_hf.tasks.changes.judging import reply_text
from editclevr_hf.tasks.headers import Header, require_replaceable
from editclevr_hf.tasks.reply_tables import write_replies

Model = Callable[[Sequence[Request]], Sequence[object]]  # a reply to each of a batch

SECONDS_BEFORE_RETRY = 0.5  # doubled each time
_FAILURES_IN_A_ROW = 3


def collect(
    model: Model,
    requests: Requests,
    header: Header,
    path: Path,
    batch_size: int,
    retries: int,
    companions: Sequence[Path] = (),
) -> None:
    require_replaceable(path)
    with exclusive(path):
        journal = _Journal(path.with_name(f"{path.name}.parts"), header)
        _require_same_model(model, requests, journal, retries)
        left = requests.splits.keys() - journal.replies.keys()
        if done := len(requests.splits) - len(left):
            logger.info(
                f"Resuming: {done} of {len(requests.splits)} replies are in {journal.folder}."
            )
        waiting, failures, in_a_row = requests.read(left), dict[str, Exception](), 0
        with progress_bar("Asking", len(requests.splits), "replies", done) as bar:
            for batch in iter(lambda: list(itertools.islice(waiting, batch_size)), []):
                for request, reply in _replies(model, batch, retries):
                    if isinstance(reply, str):
                        journal.add(request.id, reply)
                        in_a_row = 0
                    else:
                        failures[request.id], in_a_row = reply, in_a_row + 1
                    bar.update()
                if in_a_row >= _FAILURES_IN_A_ROW:
                    break
        if failures:
            name, error = next(iter(failures.items()))
            raise EditCLEVRError(
                f"the model failed {retries + 1} times on each of {len(failures)} prompts, so "
                f"nothing is scored. On {name}: {error!r:.300}. Its {len(journal.replies)} replies "
                f"are kept, and asking again with the submission {path} resumes"
            ) from error
        ids = list(requests.splits)
        columns = {requests.id_column: ids, "reply": [journal.replies[name] for name in ids]}
        whole = write_replies(journal.folder / "whole", header, columns)
        make_room(path, whole, companions)
        whole.replace(path)
        shutil.rmtree(journal.folder)


def _replies(
    model: Model, batch: Sequence[Request], retries: int
) -> Iterator[tuple[Request, str | Exception]]:
    """A batch that fails is asked one by one, so that one bad prompt costs no other."""
    for attempt in range(retries + 1):
        try:
            texts = [reply_text(reply).encode(errors="replace").decode() for reply in model(batch)]
            if len(texts) != len(batch):
                raise InputError(f"the model gave {len(texts)} replies to {len(batch)} prompts")
        except Exception as error:  # the model is the user's, and may raise anything
            if batch[1:]:
                for request in batch:
                    yield from _replies(model, [request], retries)
                return
            if attempt == retries:
                yield batch[0], error
            time.sleep(SECONDS_BEFORE_RETRY * 2**attempt * (attempt < retries))
        else:
            yield from zip(batch, texts, strict=True)
            return


class _Journal:
    """JSON Lines: the header, and then each id with its reply."""

    def __init__(self, folder: Path, header: Header) -> None:
        self.folder, self.header, self._path = folder, header, folder / "replies.jsonl"
        self._origin = json.loads(json.dumps(asdict(header) | {"limits": None}))
        content = self._path.read_bytes() if self._path.exists() else b""
        self._size = content.rfind(b"\n") + 1  # a kill may have cut the last line short
        try:
            origin, *entries = [json.loads(x) for x in content[: self._size].splitlines()] or [None]
            self.replies: dict[str, str] = dict(entries)
        except (ValueError, TypeError):
            raise InputError(f"{self._path} is damaged; delete it to start again") from None
        if any(folder.glob("part-*")) or (origin and origin != self._origin):
            raise self.foreign("model or dataset")

    def add(self, name: str, reply: str) -> None:
        lines = [*[self._origin] * (not self._size), [name, reply]]
        self.folder.mkdir(exist_ok=True)
        with self._path.open("ab") as file:
            file.truncate(self._size)
            self._size += file.write("".join(json.dumps(line) + "\n" for line in lines).encode())
        self.replies[name] = reply

    def foreign(self, what: str) -> InputError:
        return InputError(
            f"{self.folder} holds the unfinished work of another {what}. "
            "Finish or delete that, or choose another path"
        )


def _require_same_model(model: Model, requests: Requests, journal: _Journal, retries: int) -> None:
    """Without a hash of its weights, only its replies tell two versions of a function apart."""
    if any(key.endswith("weights") for key in journal.header.details):
        return
    stored = {reply: name for name, reply in journal.replies.items() if name in requests.splits}
    for request in requests.read(list(stored.values())[:2]):
        [(_, first)] = _replies(model, [request], retries)
        if isinstance(first, str) and first != journal.replies[request.id]:
            if next(_replies(model, [request], retries))[1] == first:
                raise journal.foreign(f"model: {request.id} now gets another reply")
            logger.warning(
                "The replies are random, so only its name shows that this is the same model."
            )
            return

"""The journal of an unfinished submission, from which a run resumes."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger
from editclevr_hf.results.outputs import make_room

Output = TypeVar("Output")

_FILE = "journal.jsonl"
_FILE_OF_FORMAT_1 = "replies.jsonl"


class Journal:
    """What a model has done so far, in the folder `SUBMISSION.parts`.

    The file is JSON Lines: first whose work it is, and then an id and its entry on each line. An
    entry is a small output itself, such as a reply, or names a file in the folder that holds a
    large one. The caller holds the submission's lock.

    Args:
        submission: The path of the finished file.
        origin: The `task`, `model`, `details`, `digests` and `seed`, and any `prompt` of the
            user's own. The work of any other origin is refused, and left alone.
    """

    def __init__(self, submission: Path, origin: Mapping[str, Any]) -> None:
        self.submission = submission
        self.folder = submission.with_name(f"{submission.name}.parts")
        self.entries: dict[str, Any] = {}
        self._origin: dict[str, Any] = json.loads(json.dumps(origin))
        self._path = self.folder / _FILE
        if (self.folder / _FILE_OF_FORMAT_1).exists():
            self._path = self.folder / _FILE_OF_FORMAT_1
        content = self._path.read_bytes() if self._path.exists() else b""
        self._size = content.rfind(b"\n") + 1  # a kill may have cut the last line short
        if self._size:
            self._read(content[: self._size].splitlines())

    @property
    def has_weights_hash(self) -> bool:
        """Whether the origin, which agrees with the stored one, has a hash of the weights."""
        return any(key.endswith("weights") for key in self._origin["details"])

    def add(self, entries: Mapping[str, Any]) -> None:
        """Store entries by id."""
        lines: list[Any] = list(entries.items())
        if not self._size:
            lines.insert(0, self._origin)
        self.folder.mkdir(exist_ok=True)
        with self._path.open("ab") as file:
            file.truncate(self._size)
            self._size += file.write("".join(json.dumps(line) + "\n" for line in lines).encode())
        self.entries.update(entries)

    def require_same_model(
        self,
        stored: Mapping[str, Output],
        repeat: Callable[[str], Iterator[Output]],
        agree: Callable[[Output, Output], bool],
        *,
        difference: str,
    ) -> None:
        """Refuse a model that no longer gives the stored outputs.

        Nothing else tells two versions of a function apart.

        Args:
            stored: A few of the stored outputs, by id.
            repeat: Runs the model on an id again, and yields the output of each of its attempts.
                The next attempt is made only if the last one did not agree.
            agree: Says whether an output is the same as an earlier one.
            difference: What the error says that the model now gives.
        """
        for name, output in stored.items():
            has_disagreed = False
            for attempt in repeat(name):
                has_disagreed = not agree(output, attempt)
                if not has_disagreed:
                    break
            if has_disagreed:
                raise self._work_of_another(f"model: {name} now gives {difference}")

    def announce(self, done: int, total: int, noun: str) -> None:
        """Tell the user that a run resumes, if it does."""
        if done:
            logger.info(f"Resuming: {done} of {total} {noun} are in {self.folder}.")

    def finish(self, write: Callable[[Path], object], results: Sequence[Path] = ()) -> None:
        """Do `publish`, and remove the journal."""
        self.publish(write, results)
        self.remove()

    def publish(self, write: Callable[[Path], object], results: Sequence[Path] = ()) -> None:
        """Write the submission.

        Args:
            write: Writes the whole submission to the path that it is given.
            results: Those of an earlier submission at this place. They are set aside with it.
        """
        draft = self.folder / "whole"  # in the folder, so that a kill leaves no draft for good
        write(draft)
        make_room(self.submission, draft, results)
        draft.replace(self.submission)

    def remove(self) -> None:
        """Delete the journal with its files."""
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _read(self, lines: Sequence[bytes]) -> None:
        try:
            origin = _upgraded(json.loads(lines[0]))
            self.entries = dict(json.loads(line) for line in lines[1:])
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{self._path} is damaged; delete it to start again") from None
        self.require_origin(origin)

    def require_origin(self, origin: Mapping[str, Any]) -> None:
        """Refuse stored work of another origin than this journal's."""
        if origin.get("prompt") != self._origin.get("prompt"):
            raise self._work_of_another("prompt")
        if {**origin, "seed": self._origin["seed"]} != self._origin:
            raise self._work_of_another("model or dataset")
        if origin != self._origin:
            raise self._work_of_another(f"seed, {origin['seed']}")

    def _work_of_another(self, what: str) -> InputError:
        return InputError(
            f"{self.folder} holds the unfinished work of another {what}. "
            "Finish or delete that, or choose another path"
        )


def _upgraded(origin: dict[str, Any]) -> dict[str, Any]:
    """Complete the origin in a journal of format 1, which held only replies."""
    if "task" in origin:
        return origin
    kept = {key: origin[key] for key in ("model", "details", "digests")}
    return kept | {"task": origin["details"]["task"], "seed": None}

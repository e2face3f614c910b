"""Read the replies in a log of Inspect, in either of its formats and of any size."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError, needs_extra
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.replies.columns import ANY_ID, REPEAT

_START_OF_JSON_LOG = re.compile(rb'\s*\{\s*"version":\s*\d+,\s*"status":')
# These hold the images, and so nearly all of a log's bytes.
_UNREAD_FIELDS = {"messages", "events", "store", "attachments"}


def is_inspect_log(path: Path) -> bool:
    """Say whether a file is a log of Inspect."""
    if path.suffix.lower() == ".json":
        with path.open("rb") as file:
            return bool(_START_OF_JSON_LOG.match(file.read(100)))
    return path.suffix.lower() == ".eval"


def header_of_log(path: Path) -> Header:
    """Return the header that our task recorded in a log, under the name of the log's model."""
    task = _read_log(path, header_only=True).eval
    recorded = (task.metadata or {}).get("editclevr", {})
    return Header.from_stored({**recorded, "model": task.model})


def records_of_log(path: Path) -> Iterator[dict[str, Any]]:
    """Yield a row for each sample. Each epoch is a repeat."""
    for sample in _read_log(path, exclude_fields=_UNREAD_FIELDS).samples or []:
        reply = response_of(sample.output)
        if sample.error and not sample.output.choices:
            reply = {"error": sample.error.message}
        yield {ANY_ID: sample.id, REPEAT: sample.epoch, "reply": reply}


def response_of(output: Any) -> dict[str, Any]:
    """Return Inspect's `ModelOutput` in a form that `reply_text` reads."""
    if not output.choices:
        return {"error": output.error or "no output"}
    if output.stop_reason == "content_filter":  # any text is the provider's notice
        return {"text": "", "stop_reason": output.stop_reason}
    return {"text": output.completion, "stop_reason": output.stop_reason, "error": output.error}


def _read_log(path: Path, **options: Any) -> Any:
    with needs_extra("inspect"):
        from inspect_ai.log import read_eval_log
    try:
        return read_eval_log(path, **options)
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"it is not a log of Inspect: {error}") from None

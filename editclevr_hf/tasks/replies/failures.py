"""Tell the trace of a failed call from a model's reply."""

import re
from collections.abc import Mapping
from typing import Any

from editclevr_hf.errors import InputError

_CHARACTERS_READ = 1000  # an error names its cause at the start

# What harnesses and clients write in place of a reply.
_FAILURE_TEXT = re.compile(
    r"\[LMMS_EVAL_REQUEST_FAILED"
    r"|Failed to obtain answer via API"  # VLMEvalKit
    r"|Traceback \(most recent call last\)"
    r"|(?:\w+\.)*(?-i:[A-Z]\w*(?:Error|Exception))(?:[:(]|$)"  # "openai.RateLimitError: ..."
    r"|\W*(?:(?:api|request|call|connection|server|internal server)[ _])?(?:error|failed)\W*$"
    r"|\W*(?:timed out|timeout|overloaded)\W*$"
    r"|\W*(?:request timed out|rate limit (?:exceeded|reached)|too many requests|bad gateway"
    r"|service unavailable|gateway time-?out|you exceeded your current quota|quota exceeded"
    r"|resource (?:has been )?exhausted|max retries exceeded|cuda out of memory"
    r"|(?:the )?(?:model|server|service) is (?:currently )?(?:overloaded|unavailable))\b"
    r"|HTTPS?ConnectionPool\(|\[Errno -?\d+\]"
    r"|(?:error code|http(?: error)?|status code):? ?[45]\d\d\b"
    r"|[45]\d\d:? (?:client error|server error|too many|internal|service|bad |gateway"
    r"|unauthorized|forbidden|resource.exhausted|unavailable)"
    r"|\{'error': \{|nan$"  # a dict, or pandas' missing value, made into text
    r"|<!doctype html|<html\b",
    re.IGNORECASE,
)
# A model may itself say "Error: I see one image only". That is a reply, so it takes one of the
# causes below to make such a text a failed call.
_ERROR_PREFIX = re.compile(
    r"\W*(?:(?:an|api|request|call) )?(?:error|exception|failed)\b", re.IGNORECASE
)
_CAUSE = re.compile(
    r"\b[45]\d\d\b|rate.?limit|too many requests|quota|overloaded|time.?out|timed out|connection"
    r"|server error|service unavailable|\bapi\b|retries|out of memory|\w(?-i:Error|Exception)\b",
    re.IGNORECASE,
)


class FailedCallError(InputError):
    """What stands in the place of a reply shows that the call to the model failed."""

    def __init__(self, left_behind: Any) -> None:
        super().__init__(left_behind)
        self.trace = f"{left_behind!r:.120}"

    def __str__(self) -> str:
        return f"a reply is text, not {self.trace}; a call that failed cannot be scored"


class BlankCellError(FailedCallError):
    """A table's cell is blank, and nothing in its row says that the call worked."""

    def __init__(self) -> None:
        super().__init__("")
        self.trace = "a blank cell (if such replies were truly empty, add an empty column `error`)"


def is_failure_text(text: str) -> bool:
    """Say whether a text is the error message of a client, a server or a harness."""
    start = text.strip()[:_CHARACTERS_READ]
    if _FAILURE_TEXT.match(start):
        return True
    return bool(_ERROR_PREFIX.match(start) and _CAUSE.search(start))


def is_error_body(body: Mapping[Any, Any]) -> bool:
    """Say whether JSON data is a server's report of an error, which no model would write."""
    if isinstance(body.get("error"), Mapping) and body["error"]:
        return True
    if "error" in (body.get("object"), body.get("type"), body.get("status")):
        return True
    if any(is_error_status(body.get(key)) for key in ("code", "status", "status_code")):
        return True
    messages = [body.get(key) for key in ("error", "errors", "detail", "message")]
    return any(_CAUSE.search(str(message)[:_CHARACTERS_READ]) for message in messages if message)


def is_error_status(status: Any) -> bool:
    """Say whether a value is an HTTP status of failure."""
    return isinstance(status, int) and 400 <= status < 600

"""Say in plain words why a call to the Hub failed, and whether waiting may help."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from huggingface_hub import get_token
from huggingface_hub.errors import (
    HfHubHTTPError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
    RevisionNotFoundError,
)

from editclevr_hf.errors import EditCLEVRError

_REASONS = {
    401: "the repository does not exist, or the Hub does not accept your token (`hf auth login`)",
    403: "your token has no permission for this",
    404: "the repository does not exist, or is private",
    412: "someone else committed to the repository meanwhile; run the command again",
    429: "the Hub is limiting requests (429); run the command again later",
}
# By name, since each version of the client is built on another HTTP library.
_LOST_CONNECTION = {"TransportError", "RequestException", "ConnectionError", "TimeoutError"}
_XET = re.compile(r"\bCAS\b|Data processing error|\b[Xx]et\b")
_XET_STATUS = re.compile(r"\b([45]\d\d) [A-Z][a-z]")  # as in "(503 Service Unavailable)"


class HubError(EditCLEVRError):
    pass


class HubUnreachable(HubError):
    pass


@dataclass(frozen=True)
class Failure:
    reason: str
    passing: bool = False
    unreachable: bool = False
    wait: float = 0  # what the server asks for, in seconds


@contextmanager
def hub_errors(subject: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (failure := failure_of(error)) is None:
            raise
        kind = HubUnreachable if failure.unreachable else HubError
        raise kind(f"{subject}: {redacted(failure.reason)}") from None


def redacted(reason: str) -> str:
    """Servers may quote the request, and its token, in their answer."""
    token = get_token()
    return reason.replace(token, "***") if token else reason


def failure_of(error: BaseException | None) -> Failure | None:
    """None for an error that is not the Hub's."""
    if error is None or isinstance(error, EditCLEVRError):
        return None
    if isinstance(error, RevisionNotFoundError):
        return Failure("there is no such revision")
    if isinstance(error, OfflineModeIsEnabled):
        return Failure("HF_HUB_OFFLINE is set", unreachable=True)
    if isinstance(error, LocalEntryNotFoundError):
        return failure_of(error.__cause__) or Failure("the Hub cannot be reached", True, True)
    if isinstance(error, HfHubHTTPError) and error.response is not None:
        headers = error.response.headers
        asked = re.search(r"^(\d+)$", headers.get("Retry-After", "")) or re.search(
            r"\bt=(\d+)", headers.get("RateLimit", "")
        )
        wait = int(asked[1]) if asked else 0
        return _answered(error.response.status_code, error.server_message, wait)
    if _is_from_xet(error):
        if status := _XET_STATUS.search(str(error)):
            return _answered(int(status[1]), str(error))
        return Failure(f"the transfer failed ({error}); run the command again", passing=True)
    if _LOST_CONNECTION.intersection(kind.__name__ for kind in type(error).__mro__):
        reason = f"the connection failed ({type(error).__name__}); run the command again"
        return Failure(reason, passing=True, unreachable=True)
    return failure_of(error.__cause__)  # the client wraps what goes wrong during uploads


def _is_from_xet(error: BaseException) -> bool:
    """Xet's transfers raise built-in errors, with a status in their text at best."""
    frames = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
    inside = "_upload_xet_files" in frames[-1:] or "xet_get" in frames[-1:]
    return isinstance(error, RuntimeError | OSError) and (inside or bool(_XET.search(str(error))))


def _answered(status: int, message: str | None, wait: int = 0) -> Failure:
    said = " ".join((message or "").split())[:500]
    if status >= 500:
        reason = f"the Hub had an error ({status}); run the command again later"
    elif status == 403 and said:
        reason = f"{_REASONS[status]}. The Hub says: {said}"
    else:
        reason = _REASONS.get(status, f"the Hub answered {status}: {said}")
    passing = status in (408, 429) or status >= 500
    return Failure(reason, passing, wait=wait if status in (429, 503) else 0)

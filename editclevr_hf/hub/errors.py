"""Say in plain words why a call to the Hub failed, and whether waiting may help."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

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
_XET_STATUS = re.compile(r"\b([45]\d\d) [A-Z][a-z]")  # as in "(503 Service Unavailable)"
_MAX_QUOTED_CHARACTERS = 500


class HubError(EditCLEVRError):
    """A call to the Hub failed."""


class HubUnreachable(HubError):
    """The Hub gave no answer at all."""


@dataclass(frozen=True)
class Failure:
    """Why a call to the Hub failed."""

    reason: str
    transient: bool = False  # whether trying again may help
    unreachable: bool = False
    wait: float = 0  # what the server asks for, in seconds


@contextmanager
def hub_errors(subject: str) -> Iterator[None]:
    """Turn a failure of the Hub's client into a HubError that starts with `subject`."""
    try:
        yield
    except Exception as error:
        failure = failure_of(error)
        if failure is None:
            raise
        error_class = HubUnreachable if failure.unreachable else HubError
        raise error_class(f"{subject}: {redacted(failure.reason)}") from None


def redacted(reason: str) -> str:
    """Hide the user's token, since a server may quote the request in its answer."""
    token = get_token()
    return reason.replace(token, "***") if token else reason


def failure_of(error: BaseException | None) -> Failure | None:
    """Explain an error that the Hub's client raised. Return None if the Hub is not its cause."""
    if error is None or isinstance(error, EditCLEVRError):
        return None
    if isinstance(error, RevisionNotFoundError):
        return Failure("there is no such revision")
    if isinstance(error, OfflineModeIsEnabled):
        return Failure("HF_HUB_OFFLINE is set", unreachable=True)
    if isinstance(error, LocalEntryNotFoundError):
        no_answer = Failure("the Hub cannot be reached", transient=True, unreachable=True)
        return failure_of(error.__cause__) or no_answer
    if isinstance(error, HfHubHTTPError) and error.response is not None:
        wait = _requested_wait(error.response.headers)
        return _failure_of_status(error.response.status_code, error.server_message, wait)
    if _is_failed_transfer(error):
        status = _XET_STATUS.search(str(error))
        if status:
            return _failure_of_status(int(status[1]), str(error))
        return Failure(f"the transfer failed ({error}); run the command again", transient=True)
    if any(base.__name__ in _LOST_CONNECTION for base in type(error).__mro__):
        reason = f"the connection failed ({type(error).__name__}); run the command again"
        return Failure(reason, transient=True, unreachable=True)
    return failure_of(error.__cause__)  # the client wraps what goes wrong during uploads


def _is_failed_transfer(error: BaseException) -> bool:
    """Tell whether an error has the form in which Xet, the Hub's storage, reports a failure.

    Xet is compiled code, and raises a plain RuntimeError or an OSError that holds only a message.
    An error of the local system has an `errno`, and one that the client has wrapped has a cause.
    """
    if error.__cause__ is not None:
        return False
    if isinstance(error, OSError):
        package = type(error).__module__.split(".")[0]
        return error.errno is None and package in ("builtins", "hf_xet")
    return type(error) is RuntimeError


def _requested_wait(headers: Mapping[str, str]) -> int:
    """Return the seconds that an answer asks us to wait, or 0."""
    retry_after = headers.get("Retry-After", "")
    if retry_after.isdecimal():
        return int(retry_after)
    until_reset = re.search(r"\bt=(\d+)", headers.get("RateLimit", ""))
    return int(until_reset[1]) if until_reset else 0


def _failure_of_status(status: int, message: str | None, wait: int = 0) -> Failure:
    quoted = " ".join((message or "").split())[:_MAX_QUOTED_CHARACTERS]
    is_server_error = status >= HTTPStatus.INTERNAL_SERVER_ERROR
    if is_server_error:
        reason = f"the Hub had an error ({status}); run the command again later"
    elif status == HTTPStatus.FORBIDDEN and quoted:
        reason = f"{_REASONS[status]}. The Hub says: {quoted}"
    else:
        reason = _REASONS.get(status, f"the Hub answered {status}: {quoted}")
    is_busy = status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
    transient = is_server_error or is_busy or status == HTTPStatus.REQUEST_TIMEOUT
    return Failure(reason, transient=transient, wait=wait if is_busy else 0)

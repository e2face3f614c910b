"""Say in plain words why a call to the Hub failed."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import get_token
from huggingface_hub.errors import (
    HfHubHTTPError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
    RevisionNotFoundError,
)
from huggingface_hub.utils import httpx

from editclevr_hf.errors import EditCLEVRError

_REASONS = {
    401: "the repository does not exist, or the Hub does not accept your token (`hf auth login`)",
    403: "your token has no permission for this",
    404: "the repository does not exist, or is private",
    412: "someone else committed to the repository meanwhile; run the command again",
    429: "the Hub is limiting requests (429); run the command again later",
}


class HubError(EditCLEVRError):
    pass


@contextmanager
def hub_errors(failure: str) -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled, RuntimeError) as error:
        reason = _reason(error)
        if reason is None:
            raise
        # Servers may quote the request in their answer.
        token = get_token()
        raise HubError(f"{failure}: {reason.replace(token, '***') if token else reason}") from None


def _reason(error: BaseException | None) -> str | None:
    if isinstance(error, RevisionNotFoundError):
        return "there is no such revision"
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status >= 500:
            return f"the Hub had an error ({status}); run the command again later"
        return _REASONS.get(status, f"the Hub answered {status}: {error.server_message}")
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if isinstance(error, httpx.HTTPError):
        return f"the connection failed ({type(error).__name__}); run the command again"
    # The client wraps what goes wrong during uploads and downloads.
    cause = _reason(error.__cause__) if error else None
    return cause or ("the Hub cannot be reached" if isinstance(error, FileNotFoundError) else None)

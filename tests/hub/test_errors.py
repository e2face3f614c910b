"""Which errors count as failures of the Hub, and which of those are tried again."""

import errno

import pytest

from editclevr_hf.hub.errors import failure_of


@pytest.mark.parametrize("error_class", [RuntimeError, OSError, ConnectionError])
def test_a_failed_transfer_is_known_by_its_form_whatever_its_words(error_class):
    failure = failure_of(error_class("the stream broke"))
    assert failure.transient and "the stream broke" in failure.reason
    refused = failure_of(error_class("HTTP status client error (403 Forbidden)"))
    assert not refused.transient and "no permission" in refused.reason


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device", "cache/xet/chunk"),
        NotImplementedError("a bug"),
        KeyError("a bug"),
    ],
)
def test_a_local_error_is_not_blamed_on_the_hub(error):
    assert failure_of(error) is None
    wrapped = RuntimeError("Error while uploading")
    wrapped.__cause__ = error
    assert failure_of(wrapped) is None

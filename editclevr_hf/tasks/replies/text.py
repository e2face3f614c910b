"""Take the text of a reply out of whatever a model's client returned."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.tasks.replies.failures import (
    FailedCallError,
    is_error_body,
    is_error_status,
    is_failure_text,
)
from editclevr_hf.tasks.replies.thinking import Truncated

# Where the clients of OpenAI, Anthropic, Google, Bedrock, Ollama, vLLM, LangChain, Inspect and
# transformers keep the next layer of a response. The first that is filled is followed.
_CONTENT_FIELDS = (
    "choices",
    "candidates",
    "outputs",
    "output",
    "message",
    "refusal",
    "content",
    "parts",
    "text",
    "generated_text",
    "response",
    "body",
)
STOP_FIELDS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_CUT_OFF = {
    "length",
    "max_tokens",
    "max_output_tokens",
    "model_length",
    "model_context_window_exceeded",
}
_DECLINED = {"content_filter", "refusal", "safety", "prohibited_content"}
_BROKEN_OFF = {"error", "abort"}
# With one of these keys, a mapping is the model's own JSON, already parsed.
_ANSWER_KEYS = ("changes", "answer", "attribute")
# With one of these, JSON text is a client's whole response, saved as it came.
_RESPONSE_KEYS = ("choices", "candidates", "role", *STOP_FIELDS)


class Generated(str):
    """Text that a local model generated. It is a reply even if it reads like an error."""

    __slots__ = ()


def reply_text(reply: Any) -> str:
    """Return the text of a reply, as `Truncated` if its client says that it was cut off.

    Args:
        reply: Text; a client's response or message, as an object or as JSON data; a list of one
            of these; or the model's own JSON, already parsed.

    Raises:
        FailedCallError: It is None, an error, or an error's message.
    """
    if isinstance(reply, str):
        return _checked_text(reply)
    if isinstance(reply, list | tuple):
        return _text_of_list(reply)
    if isinstance(reply, BaseException) or _reports_an_error(reply):
        raise FailedCallError(reply)
    if _is_response(reply):
        return _text_of_response(reply)
    if isinstance(reply, Mapping):
        return json.dumps(dict(reply), default=str)
    raise FailedCallError(reply)


def ended_by(reason: Any, content: Any) -> str:
    """Return the text of a reply's `content`, given the finish or stop reason of its call."""
    name = str(getattr(reason, "name", reason)).lower().rpartition(".")[2]  # Google's is an enum
    if name in _BROKEN_OFF:
        raise FailedCallError({"finish_reason": name})
    if name not in _CUT_OFF | _DECLINED:
        return reply_text(content)
    # The call worked, and another would end alike. All its tokens may have gone into thinking.
    text = "" if _is_empty(content) else reply_text(content)
    return Truncated(text) if name in _CUT_OFF else text


def _checked_text(reply: str) -> str:
    text = reply.encode(errors="replace").decode()  # half a surrogate pair could not be stored
    if isinstance(reply, Generated):
        return text
    if isinstance(reply, Truncated):
        return Truncated(text)
    document = _json_object(text)
    if document is None:
        if is_failure_text(text):
            raise FailedCallError(text)
    elif not any(key in document for key in _ANSWER_KEYS):
        if is_error_body(document):
            raise FailedCallError(text)
        if any(key in document for key in _RESPONSE_KEYS) and _is_response(document):
            return _text_of_response(document)
    return text


def _json_object(text: str) -> dict[str, Any] | None:
    if not text.lstrip().startswith("{"):
        return None
    try:
        return dict(json.loads(text))
    except (ValueError, RecursionError):
        return None


def _text_of_list(entries: Sequence[Any]) -> str:
    """Read a list of one reply, the blocks of one message, a chat, or a parsed list of changes."""
    if all(_is_own_json(entry) for entry in entries):
        return json.dumps(entries, default=str)
    if all(_field(entry, "role") for entry in entries):
        if _field(entries[-1], "role") in ("user", "system"):
            raise FailedCallError(entries[-1])
        return reply_text(entries[-1])
    spoken = [entry for entry in entries if not _is_thought(entry)]
    if len(spoken) == 1:
        return reply_text(spoken[0])
    if all(_is_text_block(entry) for entry in spoken):
        return reply_text("".join(_field(entry, "text") for entry in spoken))
    texts = [reply_text(entry) for entry in spoken]
    if len(set(texts)) > 1:
        raise InputError(f"expected one reply, not {len(texts)}: {texts!r:.80}")
    return texts[0]


def _text_of_response(response: Any) -> str:
    return ended_by(_stop_reason(response), _content(response))


def _content(response: Any) -> Any:
    """Return a response's next layer: the first field that is filled, or else an empty text."""
    fields = [_field(response, name) for name in _CONTENT_FIELDS]
    for value in fields:
        if value:
            return value
    return "" if "" in fields else None


def _is_empty(content: Any) -> bool:
    if content is None or isinstance(content, str | list | tuple):
        return not content
    return not _is_own_json(content) and _is_empty(_content(content))


def _stop_reason(response: Any) -> Any:
    for holder in (response, _field(response, "response_metadata")):  # the second is LangChain's
        for name in STOP_FIELDS:
            if _field(holder, name):
                return _field(holder, name)
    return _field(_field(response, "incomplete_details"), "reason")


def _reports_an_error(reply: Any) -> bool:
    if isinstance(reply, Mapping):
        if any(key in reply for key in _ANSWER_KEYS):
            return bool(reply.get("error"))
        if is_error_body(reply):
            return True
    return bool(_field(reply, "error")) or is_error_status(_field(reply, "status_code"))


def _is_response(reply: Any) -> bool:
    names = (*_CONTENT_FIELDS, *STOP_FIELDS, "role")
    if isinstance(reply, Mapping):
        return any(name in reply for name in names) and not any(k in reply for k in _ANSWER_KEYS)
    return any(hasattr(reply, name) for name in names)


def _is_own_json(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return False
    return not (_is_response(value) or _is_thought(value) or _reports_an_error(value))


def _is_thought(block: Any) -> bool:
    if _field(block, "type") in ("thinking", "redacted_thinking", "reasoning"):
        return True
    return bool(_field(block, "thought") is True or _field(block, "reasoningContent"))


def _is_text_block(block: Any) -> bool:
    """Say whether this is a piece of one message, and not one of several whole completions."""
    return isinstance(_field(block, "text"), str) and not _stop_reason(block)


def _field(holder: Any, name: str) -> Any:
    if isinstance(holder, Mapping):
        return holder.get(name)
    return getattr(holder, name, None)

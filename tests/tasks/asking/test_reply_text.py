"""What counts as a reply, as a truncated one, and as a failed call."""

import json
from types import SimpleNamespace as Object

import pytest
from openai.types.chat import ChatCompletion

import editclevr_hf as ec
from editclevr_hf.tasks.replies.failures import FailedCallError
from editclevr_hf.tasks.replies.text import reply_text
from editclevr_hf.tasks.replies.thinking import Truncated, is_truncated, text_to_judge

TEXT = "It is red"


def completion(content, reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    return {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": choices}


def responses(is_cut_off):
    """Each client's response with TEXT in it."""
    openai = completion(TEXT, "length" if is_cut_off else "stop")
    blocks = [Object(type="thinking", thinking="No."), Object(type="text", text=TEXT)]
    parts = [{"text": "No.", "thought": True}, {"text": "It is "}, {"text": "red"}]
    reason = "max_tokens" if is_cut_off else "end_turn"
    output = [{"type": "reasoning"}, {"role": "assistant", "content": [{"text": TEXT}]}]
    return [
        openai,
        json.dumps(openai),
        ChatCompletion(**openai),
        [ChatCompletion(**openai).choices[0]],
        {"response": {"status_code": 200, "body": openai}, "error": None},
        {
            "output": output,
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut_off else None,
        },
        Object(content=blocks, stop_reason=reason),
        {"candidates": [{"content": {"parts": parts}, "finishReason": reason.upper()}]},
        {"output": {"message": {"content": [{"text": TEXT}]}}, "stopReason": reason},
        {"response": TEXT, "done_reason": "length" if is_cut_off else "stop"},
        Object(content=TEXT, response_metadata={"finish_reason": reason}),
        Object(outputs=[Object(text=TEXT, finish_reason=reason)]),
    ]


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_a_clients_response_gives_its_text_and_why_it_stopped(is_cut_off):
    for response in responses(is_cut_off):
        text = reply_text(response)
        assert (text, isinstance(text, Truncated)) == (TEXT, is_cut_off), response


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ([TEXT], TEXT),
        (
            [
                {
                    "generated_text": [
                        {"role": "user", "content": "?"},
                        {"role": "assistant", "content": TEXT},
                    ]
                }
            ],
            TEXT,
        ),
        (ChatCompletion(**completion(TEXT)).choices[0].message, TEXT),
        (completion(None, refusal="I won't"), "I won't"),
        (completion(None, "content_filter"), ""),
        (completion(None, "length"), ""),
        ({"changes": []}, '{"changes": []}'),
        ([{"attribute": "color"}], '[{"attribute": "color"}]'),
        ("Error: I see one image only", "Error: I see one image only"),
        ('{"error": "I see no image"}', '{"error": "I see no image"}'),
        ("", ""),
    ],
)
def test_what_the_model_said_is_a_reply(reply, text):
    assert reply_text(reply) == text


@pytest.mark.parametrize(
    "reply",
    [
        None,
        [None],
        float("nan"),
        TimeoutError(),
        {"error": {"code": 429}},
        [{"error": "no"}],
        '{"error": {"code": 429}}',
        "{'error': {'code': 429}}",
        {"object": "error", "message": "too long"},
        {"message": "Internal server error"},
        {"choices": []},
        completion(None),
        completion("No ch", "error"),
        Object(status_code=503, text="No"),
        "[LMMS_EVAL_REQUEST_FAILED after 5 retries] Error code: 500",
        "Failed to obtain answer via API.",
        "Error code: 429 - slow down",
        "openai.APIConnectionError: no route",
        "Error: request timed out after 3 s",
        "ERROR",
        "Rate limit reached for this model. Please try again in 2 s.",
        "The model is overloaded. Please try again later.",
        "HTTPSConnectionPool(host='example', port=443): Read timed out.",
    ],
)
def test_a_failed_call_is_no_reply(reply):
    with pytest.raises(FailedCallError):
        reply_text(reply)


def test_two_different_replies_are_refused():
    with pytest.raises(ec.InputError, match="expected one reply, not 2"):
        reply_text(["yes", "no"])


@pytest.mark.parametrize(
    ("reply", "judged"),
    [
        ("<think>Maybe 3</think> 2", "2"),
        ("Maybe 3</think>2", "2"),
        ("<think>Maybe 3 <answer>2</answer>", "<answer>2</answer>"),
        ("analysisMaybe 3.assistantfinal2", "2"),
        (Truncated("yes"), "yes"),
        (Truncated('<think>Hm</think>{"changes": []}'), '{"changes": []}'),
        ("<think>I count 3", None),
        ("<|channel|>analysis<|message|>I count 3", None),
        (Truncated("I count 3"), None),
        (Truncated("<think>Hm</think>The cube turned red. The"), None),
        (Truncated(""), None),
    ],
)
def test_a_reply_that_is_cut_off_counts_only_if_its_answer_is_whole(reply, judged):
    assert (is_truncated(reply), text_to_judge(reply)) == (judged is None, judged or "")

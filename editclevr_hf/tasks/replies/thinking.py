"""Separate what a model answers from what it thinks aloud. Every reader of replies starts here."""

import json
import re

MAX_REPLY = 100_000  # characters; a longer reply is not read

_NAME = r"(?:seed:)?(?:think|thinking|thought|reasoning)"
_OPENING = (
    rf"[<\[◁]{_NAME}[>\]▷]|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|>analysis<\|message\|>|<\|channel>thought"
    r"|\A(?-i:analysis(?=[A-Z]))"  # gpt-oss, once its special tokens are dropped
)
_CLOSING = (
    rf"[<\[◁]/{_NAME}[>\]▷]|<\|(?:end_of_thought|end_thinking)\|>"
    r"|<\|channel\|>final<\|message\|>|<channel\|>|assistantfinal"
)
_THINKING_TAG = re.compile(rf"(?P<opening>{_OPENING})|{_CLOSING}", re.IGNORECASE)
_ONE_WORD = re.compile(r"\W*\w+\W*")


class Truncated(str):
    """The text of a reply that the limit on tokens cut off. A model returns it to say so."""

    __slots__ = ()


def without_thinking(reply: str) -> str:
    """Return the parts of a reply that lie outside its blocks of thinking.

    A block may lack its opening tag, which the chat template wrote, or its closing tag, which the
    limit on tokens cut off.
    """
    outside, _ = _split(reply)
    return outside


def is_truncated(reply: str) -> bool:
    """Say whether a reply was cut off before its answer was whole.

    It was cut off if it is `Truncated`, or ends inside a block of thinking. What is left of it may
    be a thought without tags, or half an answer. So it counts as whole only if it is a single word
    or a JSON object, as under a limit of one token for "yes".
    """
    outside, ends_in_thought = _split(reply)
    was_cut_off = ends_in_thought or isinstance(reply, Truncated)
    return was_cut_off and not _is_bare_answer(outside)


def text_to_judge(reply: str) -> str:
    """Return a reply without its thinking, or no text at all if it is truncated."""
    return "" if is_truncated(reply) else without_thinking(reply).strip()


def _split(reply: str) -> tuple[str, bool]:
    """Return the text outside the blocks of thinking, and whether the reply ends inside one."""
    kept: list[str] = []
    start, is_thinking = 0, False
    for tag in _THINKING_TAG.finditer(reply):
        if tag["opening"] and not is_thinking:
            kept.append(reply[start : tag.start()])
        elif not tag["opening"] and not is_thinking:
            kept = []  # the block was never opened, so all that came before was thinking
        start, is_thinking = tag.end(), bool(tag["opening"])
    rest = reply[start:]
    if not is_thinking:
        return "\n".join([*kept, rest]), False
    if "<answer>" in rest and rest.rstrip().endswith("</answer>"):  # it only forgot to close
        return "\n".join([*kept, rest[rest.rindex("<answer>") :]]), False
    return "\n".join(kept), True


def _is_bare_answer(text: str) -> bool:
    if _ONE_WORD.fullmatch(text):
        return True
    try:
        document = json.loads(text.strip().removeprefix("```json").strip("`"))
    except (ValueError, RecursionError):
        return False
    return isinstance(document, dict)

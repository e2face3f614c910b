"""Take out of a reply what a terminal, a tokenizer or a typesetter put into it."""

import re
import unicodedata

from editclevr_hf.tasks.replies.thinking import without_thinking

BOX_START, BOX_END = "<|begin_of_box|>", "<|end_of_box|>"
# The words with which a step of a plan begins.
PLANNING = (
    "let|look at|identify|find|locate|check|compare|examine|count the|determine|consider|observe"
)

# The escape character of a colour code may have been spelled out on its way through a log.
_COLOUR_CODE = re.compile(r"(?:\x1b|\\x1b|\\u001b|\\033)\[[0-9;?]*[A-Za-z]")
_INVISIBLE = re.compile("[\u200b-\u200d\u2060\ufeff\u00ad]")
_ESCAPED_LETTER = re.compile(r"\\u(?!00[0-7]|d[89a-f])([0-9a-f]{4})", re.IGNORECASE)
# What comes before this is the prompt, or thinking whose special tokens were dropped.
_START_OF_TURN = re.compile(
    r"\bassistant(?::|final)|(?:^|<\|im_start\|>)assistant$|<start_of_turn>model$",
    re.IGNORECASE | re.MULTILINE,
)
_SPECIAL_TOKEN = re.compile(
    r"<\|(?!(?:begin|end)_of_(?:box|solution))[^<>|]{1,40}\|>"
    r"|</?s>|<(?:eos|bos|pad|end_of_\w{1,20})>"
)
_LATEX_TEXT = re.compile(r"\\{1,2}(?:text\w{0,2}|math\w{2}|mbox|operatorname) ?\{([^{}]*)\}")
_LATEX_SPACE = re.compile(r"\\{1,2}[ ,;!()\[\]]|\$")
_LATEX_LITERAL = re.compile(r"\\(?=[{}_%])")
_BOX_OR_BRACE = re.compile(r"\\{1,2}(?:boxed|fbox) ?\{|[{}]")
_FENCE_OR_STYLE = re.compile(r"```(?:json\w?|python|text|plaintext|yaml)?|</?(?:b|i|p|em|strong)>")
_STEP = re.compile(r"\bstep \d+\b[:.)]?", re.IGNORECASE)
_NUMBERED_LINE = re.compile(r"^[ \t*#]*\(?\d+[.)]\**[ \t]+(?=\S)", re.MULTILINE)
_NUMBERED_PLAN = re.compile(rf"(?:^|(?<=[.:] ))\d+[.)] \**(?=(?:{PLANNING})\b)", re.IGNORECASE)


def cleaned(reply: str) -> str:
    """Return what a reply says, without its thinking. Each item of a list starts with "- "."""
    text = _INVISIBLE.sub("", _COLOUR_CODE.sub("", reply))
    text = _ESCAPED_LETTER.sub(lambda escape: chr(int(escape[1], 16)), text)
    text = unicodedata.normalize("NFKC", text).replace("\r\n", "\n").replace("\u2019", "'")
    text = _START_OF_TURN.split(without_thinking(text))[-1]
    text = _FENCE_OR_STYLE.sub("", _SPECIAL_TOKEN.sub("\n", text))
    return _without_numbering(_without_latex(text))


def _without_latex(text: str) -> str:
    r"""Unwrap `\text{...}`, and write `\boxed{...}` as the models with special tokens do."""
    text = _LATEX_LITERAL.sub("", _LATEX_SPACE.sub(" ", _LATEX_TEXT.sub(r"\1", text)))
    closings: list[str] = []  # of the braces that are open

    def replace(brace: re.Match[str]) -> str:
        if brace[0] == "}":
            return closings.pop() if closings else "}"
        if brace[0] == "{":
            closings.append("}")
            return "{"
        closings.append(BOX_END)
        return BOX_START

    return _BOX_OR_BRACE.sub(replace, text)


def _without_numbering(text: str) -> str:
    # One numbered line may be a count and its reason: "2. There is a cube and a cone."
    if len(_NUMBERED_LINE.findall(text)) > 1:
        text = _NUMBERED_LINE.sub("- ", text)
    return _STEP.sub("\n- ", _NUMBERED_PLAN.sub("\n- ", text))

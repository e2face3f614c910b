"""Separate what a model answers from what it thinks aloud. Every reader of replies starts here."""

import re

MAX_REPLY = 100_000  # characters; a longer reply is not read

# "<think>", "[/THINK]" or "◁think▷". The group holds the slash of a closing tag.
_THINKING_TAG = re.compile(r"[<\[◁](/?)(?:think|thinking|thought|reasoning)[>\]▷]", re.IGNORECASE)


def without_thinking(reply: str) -> str:
    """Return the parts of a reply that lie outside its blocks of thinking.

    A block may lack its opening tag, which the chat template wrote, or its closing tag, which the
    limit on tokens cut off.
    """
    pieces = _THINKING_TAG.split(reply)  # text, slash, text, slash, text, ...
    kept = [pieces[0]]
    is_thinking = False
    for slash, text_after in zip(pieces[1::2], pieces[2::2], strict=True):
        if not slash:
            is_thinking = True
        elif is_thinking:
            kept.append(text_after)
            is_thinking = False
        else:  # the block was never opened, so all that came before was thinking
            kept = [text_after]
    return "\n".join(kept)

"""A user's own prompt: a rewriting of the task's, and what a result records of it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.scenes.seeds import digest_of

Rewrite = Callable[[str], str]

PLACEHOLDER = "{prompt}"
_TEXTS_STORED = 20  # each question has a prompt of its own, and a dataset has very many


def rewriter(prompt: Rewrite | str | None) -> Rewrite:
    """Check a user's `prompt`, and return the function from the task's text to the model's.

    Args:
        prompt: Such a function, or a template in which `{prompt}` stands for the task's text.
            None leaves the text as it is.
    """
    if prompt is None:
        return str
    if isinstance(prompt, str):
        if PLACEHOLDER not in prompt:
            raise InputError(
                f"the prompt lacks {PLACEHOLDER}, which stands for the task's own: {prompt!r:.60}"
            )
        return lambda text: prompt.replace(PLACEHOLDER, text)
    if not callable(prompt):
        raise InputError(f"prompt is a function or a text with {PLACEHOLDER}, not {prompt!r:.60}")

    def rewrite(text: str) -> str:
        rewritten = prompt(text)
        if not isinstance(rewritten, str) or not rewritten.strip():
            raise InputError(f"the function `prompt` must return text, not {rewritten!r:.60}")
        return rewritten

    return rewrite


def read_template(path: StrPath) -> str:
    """Read a file whose text holds `{prompt}`, without the line break that editors add."""
    try:
        return Path(path).read_text("utf-8-sig").rstrip("\n")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None


def record_of(
    rewrite: Rewrite, asked: Iterable[str], all_texts: Callable[[], Iterable[str]]
) -> dict[str, Any] | None:
    """Describe a user's prompt for a result. Return None if it is the task's own after all.

    Args:
        rewrite: The user's prompt.
        asked: The task's texts within the limits of this run.
        all_texts: Lists the task's texts on the whole dataset.

    Returns:
        The `texts` that the model is sent; the `template` that gives them all, or None; and a
        `digest` that names the prompt whatever the limits are.
    """
    originals = list(dict.fromkeys(asked))
    template = _template_of(rewrite, originals)
    if template == PLACEHOLDER:
        return None
    if template is None:
        digest = digest_of(*(rewrite(text) for text in dict.fromkeys(all_texts())))
    else:
        digest = digest_of(template)
    texts = [rewrite(text) for text in originals[:_TEXTS_STORED]]
    return {"digest": digest[:12], "template": template, "texts": texts}


def _template_of(rewrite: Rewrite, originals: list[str]) -> str | None:
    """Return the template that does to each of these texts what `rewrite` does, if there is one."""
    try:
        template = rewrite(PLACEHOLDER)
    except Exception:  # the function is the user's, and may rely on the task's words
        return None
    if all(rewrite(text) == template.replace(PLACEHOLDER, text) for text in originals):
        return template
    return None

"""`reward`: score a policy's completions as `ask` would score its replies."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

from editclevr_hf.errors import EditCLEVRError, InputError, error_context
from editclevr_hf.tasks.replies.text import reply_text
from editclevr_hf.tasks.replies.thinking import text_to_judge
from editclevr_hf.tasks.training.exercises import exercises_of, trainable_task


def reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """Give 1 to each completion that is exactly right, and 0 to any other. TRL calls this.

    There is no partial credit, which a policy could collect by listing many guesses.

    Args:
        completions: For each row, a text or a list of messages.
        columns: The columns of the rows of `as_chat`, each with an entry for every completion.
            TRL's other arguments are ignored.

    Returns:
        A reward for each completion.
    """
    if isinstance(completions, str | Mapping):
        raise InputError(f"reward takes a list of completions, not {completions!r:.60}")
    if "task" not in columns:
        raise InputError(
            "reward needs the columns of as_chat's rows, and `task` is missing; a trainer must "
            "leave remove_unused_columns off"
        )
    of_rows = {name: column for name, column in columns.items() if _is_column(column)}
    if "task" not in of_rows or len(of_rows["task"]) != len(completions):
        raise InputError(f"each column needs an entry for each of {len(completions)} completions")
    of_rows = {name: column for name, column in of_rows.items() if len(column) == len(completions)}

    rewards = []
    for index, completion in enumerate(completions):
        row = {name: column[index] for name, column in of_rows.items()}
        with error_context(f"row {index}"):
            exercises = exercises_of(trainable_task(row["task"]), row)
            is_right = exercises.is_right(row.get("prompt_key") or "", _answer_in(completion))
        rewards.append(float(is_right))
    return rewards


def _is_column(value: Any) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | Mapping)


def _answer_in(completion: Any) -> str:
    """Return a completion's text, without its thinking."""
    try:
        return text_to_judge(reply_text(completion))
    except EditCLEVRError:  # a policy may write anything, even what looks like a failed call
        return ""

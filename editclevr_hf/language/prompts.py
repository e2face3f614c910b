"""The prompt of each task. A change to their words must raise PROMPT_VERSION."""

import json
from collections.abc import Sequence

from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.move import MOVED, POSITION
from editclevr_hf.edits.registry import EDIT_KINDS, kind_in_spec
from editclevr_hf.edits.remove import PRESENCE, REMOVED
from editclevr_hf.scenes.edits import NO_EDIT
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.spec import Spec

PROMPT_VERSION = 1
CHANGES = "changes"
VQA = "vqa"


def edits_for_prompt(spec: Spec, split: str) -> tuple[str, ...]:
    """Return the `edits` with which `changes_prompt` gives a split's prompt."""
    edits = spec.edits_of(split)
    if _are_graded(edits, spec.factors) and not spec.asks_which_object(split):
        return (*edits, NO_EDIT)  # its pairs need not have exactly one edit
    return edits


def changes_prompt(factors: Factors, edits: Sequence[str] = ()) -> str:
    """Return the prompt that asks what changed between two images.

    It is the same for every pair of a split, so that it says nothing of a pair's edit. `edits` come
    from `edits_for_prompt`; a kind may add a line on how to report it. Where all are graded, the
    model must name one object, so that its chance of a lucky guess is known.
    """
    names = {kind_in_spec(edit, factors).name for edit in edits}
    kinds = [kind for name, kind in EDIT_KINDS.items() if name in names]
    more_lines = "".join(f"{kind.prompt_line}\n" for kind in kinds if kind.prompt_line)
    entry = {"object": dict.fromkeys(factors, "..."), "attribute": "...", "new_value": "..."}
    if _are_graded(edits, factors):
        request = (
            "Exactly one object changed, perhaps very faintly. Say which one. "
            "If you cannot tell, give your best guess."
        )
        last_line = "The list has exactly one entry."
    else:
        request = "Say which objects changed, if any."
        last_line = "If nothing changed, the list of changes is empty."
    return f"""\
The first image shows a scene before, and the second shows it after. \
{request} Ignore the camera, the lighting and image noise.

{_vocabulary(factors)}

Reply with JSON alone, with one entry for each change:
{json.dumps({"changes": [entry]})}

"object" describes the object as it was in the first image. "attribute" is the one that changed, \
and "new_value" is its value in the second image.
For an object that moved, "attribute" is "{POSITION}" and "new_value" is "{MOVED}".
For an object that is in one image only, "attribute" is "{PRESENCE}" and "new_value" is \
"{ADDED}" or "{REMOVED}".
{more_lines}{last_line}"""


def vqa_prompt(factors: Factors, question: str) -> str:
    """Return the prompt that asks one question about an image."""
    return f"""\
{_vocabulary(factors)}

Answer the question about the image with one of these values, a number, yes or no. \
Reply with the answer alone.

Question: {question}"""


def _are_graded(edits: Sequence[str], factors: Factors) -> bool:
    return bool(edits) and all(kind_in_spec(edit, factors).unit for edit in edits)


def _vocabulary(factors: Factors) -> str:
    lines = (f"- {factor}: {', '.join(values)}" for factor, values in factors.items())
    return "\n".join(["Each object has one value of each attribute:", *lines])

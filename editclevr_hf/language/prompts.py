"""The prompt of each task. A change to their words must raise PROMPT_VERSION."""

import json

from editclevr_hf.scenes.world import Factors

PROMPT_VERSION = 1
CHANGES = "changes"
VQA = "vqa"
TASKS = (CHANGES, VQA)
MAX_NEW_TOKENS = {CHANGES: 256, VQA: 32}  # room for three changes, or for a short sentence
# What a reply gives as "attribute" and as "new_value" for a change that is not of a factor.
POSITION, PRESENCE = "position", "presence"
MOVED, ADDED, REMOVED = "moved", "added", "removed"


def changes_prompt(factors: Factors) -> str:
    """Return the prompt that asks what changed between two images.

    It is the same for every pair of a world, so that it says nothing of a pair's edit.
    """
    entry = {"object": dict.fromkeys(factors, "..."), "attribute": "...", "new_value": "..."}
    return f"""\
The first image shows a scene before, and the second shows it after. \
Say which objects changed, if any. Ignore the camera, the lighting and image noise.

{_vocabulary(factors)}

Reply with JSON alone, with one entry for each change:
{json.dumps({"changes": [entry]})}

"object" describes the object as it was in the first image. "attribute" is the one that changed, \
and "new_value" is its value in the second image.
For an object that moved, "attribute" is "{POSITION}" and "new_value" is "{MOVED}".
For an object that is in one image only, "attribute" is "{PRESENCE}" and "new_value" is \
"{ADDED}" or "{REMOVED}".
If nothing changed, the list of changes is empty."""


def vqa_prompt(factors: Factors, question: str) -> str:
    """Return the prompt that asks one question about an image."""
    return f"""\
{_vocabulary(factors)}

Answer the question about the image with one of these values, a number, yes or no. \
Reply with the answer alone.

Question: {question}"""


def _vocabulary(factors: Factors) -> str:
    lines = (f"- {factor}: {', '.join(values)}" for factor, values in factors.items())
    return "\n".join(["Each object has one value of each attribute:", *lines])

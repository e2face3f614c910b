"""Check, before a run resumes, that the stored replies are this model's."""

import math
from collections import Counter
from collections.abc import Mapping

from editclevr_hf.errors import EditCLEVRError
from editclevr_hf.progress import logger
from editclevr_hf.tasks.asking.replier import Replier
from editclevr_hf.tasks.asking.requests import Request, Requests

# Two models that differ on a tenth of the prompts agree on this many in 3% of cases.
_MOST_CHECKED = 32
_SHARE_CHECKED = 3 / 4  # of a few stored replies, so that resuming still saves calls
# A model is taken not to sample if it gives one new reply so many times, to each of so many
# prompts. One prompt is too few: at a low temperature, the stored reply may be a rare one.
_ATTEMPTS, _PROMPTS = 8, 3


def why_another_model(
    replier: Replier, requests: Requests, stored: Mapping[str, str], *, has_same_code: bool
) -> str | None:
    """Ask some finished prompts again, and say why the model is not the one that replied, if so.

    The replies of a model that samples prove nothing. It passes only if it `has_same_code`.
    """
    changed: list[str] = []
    for request in requests.read(_ids_to_check(stored, requests)):
        reply = _reply(replier, request)
        if reply == stored[request.id]:
            continue
        if not has_same_code:
            return f"its code or settings have changed, and {request.id} gets another reply"
        if any(_reply(replier, request) != reply for _ in range(_ATTEMPTS - 1)):
            logger.warning(
                "The model's replies are random, so only its name, code and settings show that it "
                "is the same."
            )
            return None
        changed.append(request.id)
        if len(changed) == _PROMPTS:
            break
    return f"{changed[0]} gets another reply" if changed else None


def _ids_to_check(stored: Mapping[str, str], requests: Requests) -> set[str]:
    """Choose the rarest replies, since two models may well share a common one."""
    counts = Counter(stored.values())
    asked = [name for name in stored if name in requests.splits]
    asked.sort(key=lambda name: counts[stored[name]])
    return set(asked[: min(math.ceil(_SHARE_CHECKED * len(asked)), _MOST_CHECKED)])


def _reply(replier: Replier, request: Request) -> str:
    reply = replier.reply(request)
    if isinstance(reply, str):
        return reply
    raise EditCLEVRError(
        f"the model failed on {request.id}, so nothing is scored: {reply!r:.300}. Its earlier "
        "replies are kept, and asking again resumes"
    ) from reply

"""Time a checkpoint on `vqa`, with each image encoded once and with one encoding per question."""

import argparse
import itertools
import time
from collections.abc import Sequence

from measuring import against

from editclevr_hf.baselines.vision_language import VisionLanguageModel
from editclevr_hf.hub.download import open_source
from editclevr_hf.tasks.asking.requests import Request
from editclevr_hf.tasks.vqa.task import TASK

PLAIN_BATCH = 3  # too few prompts for the model to share their image

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="a built folder with clevrtex_cood")
parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
parser.add_argument("--images", type=int, default=1, help="each has 42 questions")
options = parser.parse_args()

model = VisionLanguageModel(options.model)
limits = {"clevrtex": 0, "clevrtex_cood": options.images}
chosen = TASK.requests(open_source(options.data), limits)
requests = list(chosen.read(chosen.splits.keys()))


def timed(batches: Sequence[Sequence[Request]]) -> tuple[list[str], float]:
    """Return the replies to all batches, and how many were given in a second."""
    start = time.perf_counter()
    replies = []
    for batch in batches:
        images = [request.images() for request in batch]
        replies += model.batch(images, [request.prompt for request in batch])
    return replies, len(replies) / (time.perf_counter() - start)


by_image = itertools.groupby(requests, key=lambda request: request.pictures)
shared_replies, shared_rate = timed([list(questions) for _, questions in by_image])
starts = range(0, len(requests), PLAIN_BATCH)
plain_replies, plain_rate = timed([requests[start : start + PLAIN_BATCH] for start in starts])

print(f"Questions a second: {shared_rate:.2f} shared, {plain_rate:.2f} plain")
against("Times the plain rate", shared_rate / plain_rate, least=3)
differing = sum(a != b for a, b in zip(shared_replies, plain_replies, strict=True))
against("Replies that differ", differing, most=0)

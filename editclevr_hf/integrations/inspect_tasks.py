"""Tasks for Inspect, which finds them by entry point: `inspect eval editclevr_hf/changes`."""

import base64
import math
from dataclasses import asdict
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser, Content, ContentImage, ContentText, get_model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from pydantic import BaseModel

# Inspect imports every entry point whenever it starts, so the package is loaded inside functions.

_RETRIES = 2  # of a call that gives an error's text; Inspect itself repeats those that raise
# Inspect's limit for the providers whose own it does not know is too low for a model to think.
_FALLBACK_TOKENS, _MAX_TOKENS = 2048, 8192
_IMAGE_START = "data:image/png;base64,"
_IMAGE_REMOVED = "<base64-data-removed>"  # as Inspect writes it, so that its viewer knows


@task
def changes(
    data: str = "editclevr",
    limits: Any = None,
    revision: str | None = None,
    prompt: str | None = None,
    log_images: bool = False,
) -> Task:
    """Two frames in, their changes out.

    Args:
        data: As for `editclevr_hf.ask`, like `limits` and `revision`.
        prompt: A file with your own prompt, in which `{prompt}` stands for the task's.
        log_images: Whether to keep the images in the log, which they make many times as large.
    """
    return _task("changes", data, limits, revision, prompt, log_images)


@task
def vqa(
    data: str = "editclevr",
    limits: Any = None,
    revision: str | None = None,
    prompt: str | None = None,
    log_images: bool = False,
) -> Task:
    """A CLEVRTex image and a question in, a short answer out. The arguments are `changes`'s."""
    return _task("vqa", data, limits, revision, prompt, log_images)


def _task(
    name: str, data: str, limits: Any, revision: str | None, prompt: str | None, log_images: bool
) -> Task:
    from editclevr_hf.data.picture_cache import cached_picture
    from editclevr_hf.hub.download import open_source
    from editclevr_hf.tasks.asking.own_prompt import read_template
    from editclevr_hf.tasks.registry import reply_task_named

    chosen = reply_task_named(name)
    template = read_template(prompt) if prompt else None
    requests, header = chosen.prepare(open_source(str(data), revision), limits, template)
    references = requests.references()
    samples, files = [], {}
    for request in requests.read(requests.splits):
        files[request.id] = [cached_picture(picture) for picture in request.pictures]
        reference = references[request.id]
        metadata = {"reference": reference.row, "suites": reference.suites}
        target = chosen.right_reply(reference.row)
        samples.append(Sample(request.prompt, id=request.id, target=target, metadata=metadata))

    # The images join a sample only as it runs, since Inspect would log them with its input.
    @solver
    def editclevr_images() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            content: list[Content] = [
                ContentImage(image=_IMAGE_START + base64.b64encode(file.read_bytes()).decode())
                for file in files[str(state.sample_id)]
            ]
            content.append(ContentText(text=state.input_text))
            state.messages = [ChatMessageUser(content=content)]
            return state

        return solve

    return Task(
        dataset=MemoryDataset(samples, name=requests.source.name),
        setup=editclevr_images(),
        solver=editclevr_generate(),
        scorer=editclevr_replies(name),
        cleanup=None if log_images else _remove_images_from_log,
        version=chosen.prompt_version,
        metadata={"editclevr": asdict(header)},
    )


@solver
def editclevr_generate() -> Solver:
    """Ask the model, with room to think, and again if the call fails."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        from editclevr_hf.tasks.replies.failures import FailedCallError

        model, asked = get_model(), list(state.messages)
        limit = model.api.max_tokens_for_config(model.config) or model.api.max_tokens()
        options: dict[str, Any] = {}
        if model.config.max_tokens is None and limit == _FALLBACK_TOKENS:
            options["max_tokens"] = _MAX_TOKENS
        for _ in range(_RETRIES + 1):
            state.messages = list(asked)
            state = await generate(state, **options)
            try:
                _reply_of(state)
            except FailedCallError:
                continue
            break
        return state

    return solve


def _reply_of(state: TaskState) -> str:
    """Return a sample's reply. A failed call raises, which makes it an error of the sample."""
    from editclevr_hf.tasks.replies.inspect_logs import response_of
    from editclevr_hf.tasks.replies.text import reply_text

    return reply_text(response_of(state.output))


async def _remove_images_from_log(state: TaskState) -> None:
    """Do what Inspect's `--no-log-images` does, which a task has no way to make its default."""
    _remove_images([*state.messages, *transcript().events, transcript().attachments])


def _remove_images(holder: Any) -> None:
    """Replace each of our images within nested models, dicts and lists."""
    if isinstance(holder, BaseModel):
        holder = vars(holder)
    if isinstance(holder, dict):
        keys = list(holder)
    elif isinstance(holder, list):
        keys = list(range(len(holder)))
    else:
        return
    for key in keys:
        if isinstance(holder[key], str) and holder[key].startswith(_IMAGE_START):
            holder[key] = _IMAGE_REMOVED
        else:
            _remove_images(holder[key])


@metric
def by_suite() -> Metric:
    """Average the scores as `SUITE/METRIC`."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        from editclevr_hf.stats.summary import ScoredRow, summarize
        from editclevr_hf.tasks.registry import task_named

        if not scores:
            return {}
        rows = []
        for sample in scores:
            values = {
                name: float(value)
                for name, value in sample.score.as_dict().items()
                if value is not None and not math.isnan(float(value))
            }
            rows.append(ScoredRow((sample.sample_metadata or {})["suites"], values))
        metrics = task_named((scores[0].score.metadata or {})["task"]).metrics
        suites = summarize(rows, metrics, intervals=False)["suites"]
        return {
            f"{suite}/{name}": estimate["mean"]
            for suite, figures in sorted(suites.items())
            for name, estimate in figures.items()
        }

    return compute


@scorer(metrics=[by_suite()])
def editclevr_replies(name: str) -> Scorer:
    """Judge each reply with the task's own reader."""

    async def score(state: TaskState, target: Target) -> Score:
        from editclevr_hf.tasks.registry import reply_task_named

        chosen, reply = reply_task_named(name), _reply_of(state)
        scores = chosen.score_alone(reply, state.metadata["reference"])
        # Inspect averages epochs by key, so each has all the keys, even those that do not apply.
        value = {metric.name: scores.get(metric.name) for metric in chosen.metrics}
        return Score(value=value, answer=reply, metadata={"task": name})

    return score

"""Tasks for Inspect, which finds them by entry point: `inspect eval editclevr_hf/changes`."""

from dataclasses import asdict
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import ChatMessageUser, Content, ContentImage, ContentText
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState, generate


@task
def changes(data: str = "editclevr", limits: Any = None, revision: str | None = None) -> Task:
    """Two frames in, their changes out. The arguments are those of `editclevr_hf.ask`."""
    return _task("changes", data, limits, revision)


@task
def vqa(data: str = "editclevr", limits: Any = None, revision: str | None = None) -> Task:
    """A CLEVRTex image and a question in, a short answer out."""
    return _task("vqa", data, limits, revision)


def _task(name: str, data: str, limits: Any, revision: str | None) -> Task:
    # Inspect imports every entry point whenever it starts, so the package is loaded only here.
    from editclevr_hf.data.question_view import cached_picture
    from editclevr_hf.hub.download import open_source
    from editclevr_hf.tasks.registry import reply_task_named

    chosen = reply_task_named(name)
    requests = chosen.requests(open_source(str(data), revision), limits)
    requests.require_some()
    references = requests.references()
    samples = []
    for request in requests.read(requests.splits):
        content: list[Content] = [
            ContentImage(image=str(cached_picture(picture))) for picture in request.pictures
        ]
        message = ChatMessageUser(content=[*content, ContentText(text=request.prompt)])
        reference = references[request.id]
        metadata = {"reference": reference.row, "suites": reference.suites}
        target = chosen.right_reply(reference.row)
        samples.append(Sample([message], id=request.id, target=target, metadata=metadata))
    return Task(
        dataset=MemoryDataset(samples, name=requests.source.name),
        solver=generate(),
        scorer=editclevr_replies(name),
        version=chosen.prompt_version,
        metadata={"editclevr": asdict(chosen.header(requests, "", {}))},
    )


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
            values: Any = sample.score.as_dict()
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

        reply = state.output.completion
        scores = reply_task_named(name).judge_alone(reply, state.metadata["reference"])
        return Score(value=scores, answer=reply, metadata={"task": name})

    return score

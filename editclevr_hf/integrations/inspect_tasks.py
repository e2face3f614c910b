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
    from editclevr_hf.integrations.judging import references
    from editclevr_hf.language.prompts import PROMPT_VERSION
    from editclevr_hf.tasks.asking.requests import Requests

    requests = Requests(open_source(str(data), revision), name, limits)
    known, samples = references(requests), []
    for request in requests.read(requests.splits):
        content: list[Content] = [
            ContentImage(image=str(cached_picture(x))) for x in request.pictures
        ]
        message = ChatMessageUser(content=[*content, ContentText(text=request.prompt)])
        target, metadata = known[request.id]
        samples.append(Sample([message], id=request.id, target=target, metadata=metadata))
    return Task(
        dataset=MemoryDataset(samples, name=requests.source.name),
        solver=generate(),
        scorer=editclevr_replies(name),
        version=PROMPT_VERSION,
        metadata={"editclevr": asdict(requests.header("", {}))},
    )


@metric
def by_suite() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float]:
        from editclevr_hf.integrations.judging import means_by_suite

        return means_by_suite(
            (one.score.as_dict(), (one.sample_metadata or {})["suites"]) for one in scores
        )

    return compute


@scorer(metrics=[by_suite()])
def editclevr_replies(name: str) -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        from editclevr_hf.integrations.judging import judge

        reply = state.output.completion
        return Score(value=judge(name, reply, state.metadata["reference"]), answer=reply)

    return score

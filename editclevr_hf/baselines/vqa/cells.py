"""One cell of the study: train a downstream model, and score each of its checkpoints."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.features import Features
from editclevr_hf.baselines.frames import Frames
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.training import Examples, fit, seeded
from editclevr_hf.baselines.vqa.models import VqaTransformer, flops_per_step
from editclevr_hf.baselines.vqa.recipes import StudyRecipe
from editclevr_hf.baselines.vqa.representations import Representations
from editclevr_hf.baselines.vqa.text import TextEncoder
from editclevr_hf.questions.programs import ANSWERS
from editclevr_hf.scenes.variants import IMAGE_SPLITS
from editclevr_hf.scoring.headers import Header
from editclevr_hf.scoring.vqa.answer_files import write_answers
from editclevr_hf.scoring.vqa.scores import Questions

_EVALUATION_BATCH, _BATCHES_COUNTED = 128, 8


@dataclass(frozen=True)
class SplitInputs:
    frames: Frames
    questions: Questions
    text: Features
    images: Features | None

    @cached_property
    def answers(self) -> Tensor:
        return torch.tensor(self.questions.table["answer"].to_numpy())

    def load(self, indices: NDArray[Any]) -> dict[str, Tensor]:
        batch = dict(zip(("text", "text_real"), self.text.batch(indices), strict=True))
        if self.images:
            batch["image"], batch["image_real"] = self.images.batch(self.questions.image[indices])
        return batch | {"answers": self.answers[indices]}


def train_cell(
    name: str,
    depth: int,
    recipe: StudyRecipe,
    representations: Representations,
    tests: Mapping[str, Frames],
) -> Path:
    """Returns the last checkpoint's answers, whose header holds the recipe and the whole curve."""
    hardware, seed = representations.hardware, representations.seed
    text = TextEncoder(recipe.text_model, hardware)

    def inputs_of(frames: Frames) -> SplitInputs:
        questions = Questions.read(frames.source, frames.split, len(frames))
        images = representations.features(name, frames)
        return SplitInputs(frames, questions, text.features(frames, questions), images)

    train, held_out = inputs_of(representations.train), {k: inputs_of(v) for k, v in tests.items()}
    with seeded("weights", seed):
        shapes = train.text.width, train.images.width if train.images else None
        resize = representations.target_shape(name)
        model = VqaTransformer(*shapes, resize, depth, recipe.heads, recipe.dropout)
        flops = _mean_flops(model, train, recipe, seed)
    for features in (train.images, train.text):
        if features:
            features.keep_on(hardware)
    limits = {one.frames.split: len(one.frames) for one in held_out.values()}
    digests = {one.frames.split: one.frames.digest for one in (train, *held_out.values())}
    settings = asdict(recipe) | {
        "variant": IMAGE_SPLITS[train.frames.split].variant,
        "representation": name,
        "depth": depth,
        "encoder": representations.details(name),
        "text_weights": text.weights,
        "train_images": len(train.frames),
        "digests": digests,
        "seed": seed,
        "precision": hardware.precision,
    }
    run = Run(representations.folder / f"{name}-{depth}", settings)
    title = f"{name}, {depth} layers, {settings['variant']}"

    def inspect(step: int, earlier: list[dict[str, Any]]) -> dict[str, Any]:
        point, ids, answers = {"step": step, "flops": step * flops}, [], []
        for role, inputs in held_out.items():
            logits = _logits(model, inputs, hardware)
            point[f"{role}_accuracy"] = (logits.argmax(1) == inputs.answers).double().mean().item()
            point[f"{role}_cross_entropy"] = functional.cross_entropy(logits, inputs.answers).item()
            ids += inputs.questions.column("question_id")
            answers += [ANSWERS[index] for index in logits.argmax(1).tolist()]
        curve = [{key: entry[key] for key in point} for entry in earlier if "flops" in entry]
        details = run.recipe | {"flops_per_step": flops, "curve": [*curve, point]}
        header = Header(title, digests, dict(limits), details)
        write_answers(_answers_path(run, step), header, ids, answers)
        return point

    examples = Examples(len(train.answers), train.load)
    fit(
        model,
        examples,
        recipe.schedule,
        run,
        seed=seed,
        hardware=hardware,
        inspect=inspect,
        compile=representations.compile,
    )
    return _answers_path(run, recipe.schedule.steps)


def _answers_path(run: Run, step: int) -> Path:
    return run.folder / "answers" / f"{step:06}.parquet"


def _mean_flops(model: VqaTransformer, train: SplitInputs, recipe: StudyRecipe, seed: int) -> float:
    """A batch is as long as its longest question. The cost is linear in its rows: count on two."""
    schedule = recipe.schedule.resized(_BATCHES_COUNTED)
    batches = map(train.load, schedule.batches(len(train.answers), seed))
    counts = [flops_per_step(model, {k: v[:2].cpu() for k, v in one.items()}) for one in batches]
    return float(np.mean(counts)) * schedule.batch_size / min(2, schedule.batch_size)


def _logits(model: VqaTransformer, inputs: SplitInputs, hardware: Hardware) -> Tensor:
    order = np.argsort(inputs.text.lengths, kind="stable")  # saves padding
    parts = []
    for indices in np.split(order, range(_EVALUATION_BATCH, len(order), _EVALUATION_BATCH)):
        batch = {key: hardware.move(value) for key, value in inputs.load(indices).items()}
        parts.append(model(**batch)["logits"])
    return torch.cat(parts).cpu()[np.argsort(order)]

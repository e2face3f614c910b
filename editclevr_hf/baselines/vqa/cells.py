"""One cell of the study: train a downstream model, and score each of its checkpoints."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.features import Features
from editclevr_hf.baselines.frames import Frames
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.training import Examples, fit, seeded
from editclevr_hf.baselines.vqa.batches import flops_of_steps, short_first
from editclevr_hf.baselines.vqa.compact import CompactVqaTransformer
from editclevr_hf.baselines.vqa.models import VqaTransformer
from editclevr_hf.baselines.vqa.recipes import StudyRecipe
from editclevr_hf.baselines.vqa.representations import Representations
from editclevr_hf.baselines.vqa.text import TextEncoder
from editclevr_hf.baselines.vqa.words import Vocabulary
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.vqa.answer_files import write_answers
from editclevr_hf.tasks.vqa.scores import Questions

_EVALUATION_BATCH = 128
_IMAGES_FOR_STATISTICS = 256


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
    text = _reader(recipe, representations.train, hardware)

    def inputs_of(frames: Frames) -> SplitInputs:
        questions = Questions.read(frames.source, frames.split, len(frames))
        images = representations.features(name, frames)
        return SplitInputs(frames, questions, text.features(frames, questions), images)

    train, held_out = inputs_of(representations.train), {k: inputs_of(v) for k, v in tests.items()}
    options = _compact_options(name) if isinstance(text, Vocabulary) else {}
    with seeded("weights", seed):
        image = train.images.width if train.images else None, representations.target_shape(name)
        model = (
            CompactVqaTransformer(text.words, *image, depth, recipe.heads, **options)
            if isinstance(text, Vocabulary)
            else VqaTransformer(train.text.width, *image, depth, recipe.heads, recipe.dropout)
        )
        if train.images and isinstance(model, CompactVqaTransformer) and model.z_score:
            sample = np.arange(min(len(train.images), _IMAGES_FOR_STATISTICS))
            model.z_score.fit(*(one.cpu() for one in train.images.batch(sample)))
        order = train.text.lengths, recipe.schedule, seed
        flops = flops_of_steps(model, train.load, *order, recipe.short_first)
    for features in (train.images, train.text):
        if features:
            features.keep_on(hardware)
    limits = {one.frames.split: len(one.frames) for one in held_out.values()}
    digests = {one.frames.split: one.frames.digest for one in (train, *held_out.values())}
    settings = asdict(recipe) | {
        "variant": train.frames.source.spec_of(train.frames.split)
        .splits[train.frames.split]
        .condition,
        "representation": name,
        "depth": depth,
        "encoder": representations.details(name),
        "text_weights": text.weights,
        "train_images": len(train.frames),
        "digests": digests,
        "seed": seed,
        "precision": hardware.precision,
        **options,
    }
    del settings["depths"]
    run = Run(representations.folder / f"{name}-{depth}", settings)
    title = f"{name}, {depth} layers, {settings['variant']}"

    def inspect(step: int, earlier: list[dict[str, Any]]) -> dict[str, Any]:
        point, ids, answers = {"step": step, "flops": float(flops[:step].sum())}, [], []
        for role, inputs in held_out.items():
            logits = _logits(model, inputs, hardware)
            point[f"{role}_accuracy"] = (logits.argmax(1) == inputs.answers).double().mean().item()
            point[f"{role}_cross_entropy"] = functional.cross_entropy(logits, inputs.answers).item()
            ids += inputs.questions.column("question_id")
            answers += [ANSWERS[index] for index in logits.argmax(1).tolist()]
        curve = [{key: entry[key] for key in point} for entry in earlier if "flops" in entry]
        details = run.recipe | {"flops_per_step": float(flops.mean()), "curve": [*curve, point]}
        header = Header(title, digests, dict(limits), details)
        write_answers(_answers_path(run, step), header, ids, answers)
        return point

    batches = partial(short_first, *order) if recipe.short_first else None
    examples = Examples(len(train.answers), train.load, batches)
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


def _compact_options(name: str) -> dict[str, Any]:
    """Slots and the oracle's objects come with their places, and with a spread near 1."""
    by_kind = {"dinov2": {"z_scored": True, "patches": True}, "encoder": {"z_scored": True}}
    return by_kind.get(name.removesuffix("-resized"), {})


def _answers_path(run: Run, step: int) -> Path:
    return run.folder / "answers" / f"{step:06}.parquet"


def _reader(recipe: StudyRecipe, train: Frames, hardware: Hardware) -> TextEncoder | Vocabulary:
    if recipe.text_model:
        return TextEncoder(recipe.text_model, hardware)
    return Vocabulary(Questions.read(train.source, train.split, len(train)).column("question"))


def _logits(model: nn.Module, inputs: SplitInputs, hardware: Hardware) -> Tensor:
    order = np.argsort(inputs.text.lengths, kind="stable")  # saves padding
    parts = []
    for indices in np.split(order, range(_EVALUATION_BATCH, len(order), _EVALUATION_BATCH)):
        batch = {key: hardware.move(value) for key, value in inputs.load(indices).items()}
        parts.append(model(**batch)["logits"])
    return torch.cat(parts).cpu()[np.argsort(order)]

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
from editclevr_hf.baselines.runs import Log, Run
from editclevr_hf.baselines.training import Examples, fit, seeded
from editclevr_hf.baselines.vqa.batches import flops_of_steps, short_first
from editclevr_hf.baselines.vqa.compact import CompactVqaTransformer
from editclevr_hf.baselines.vqa.models import VqaTransformer
from editclevr_hf.baselines.vqa.recipes import Shape, StudyRecipe, cell_folder
from editclevr_hf.baselines.vqa.representations import Representations
from editclevr_hf.baselines.vqa.text import TextEncoder
from editclevr_hf.baselines.vqa.words import Vocabulary
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.vqa.answer_files import write_answers
from editclevr_hf.tasks.vqa.questions import Questions

_EVALUATION_BATCH = 128
_IMAGES_FOR_STATISTICS = 256


@dataclass(frozen=True)
class SplitInputs:
    """A split's questions, with the features of their text and of their images."""

    frames: Frames
    questions: Questions
    text: Features
    images: Features | None

    @cached_property
    def answers(self) -> Tensor:
        """Return each question's true answer, as an index into `ANSWERS`."""
        return torch.tensor(self.questions.table["answer"].to_numpy())

    def load(self, indices: NDArray[Any]) -> dict[str, Tensor]:
        """Return the questions at `indices`, as the arguments of a model's `forward`."""
        batch = {"answers": self.answers[indices]}
        batch["text"], batch["text_real"] = self.text.batch(indices)
        if self.images:
            batch["image"], batch["image_real"] = self.images.batch(self.questions.image[indices])
        return batch


def train_cell(
    name: str,
    depth: int,
    recipe: StudyRecipe,
    representations: Representations,
    tests: Mapping[str, Frames],
) -> Path:
    """Train a model of `depth` layers on the representation `name`, or resume it.

    Each checkpoint answers the `tests`, which are keyed by their role: "id" or "cood".

    Returns:
        The file of the last checkpoint's answers, whose header holds the recipe and the curve.
    """
    hardware, seed, schedule = representations.hardware, representations.seed, recipe.schedule
    text_encoder = _text_encoder(recipe, representations.train, hardware)

    def inputs_of(frames: Frames) -> SplitInputs:
        questions = Questions.read(frames.source, frames.split, len(frames))
        images = representations.features(name, frames)
        return SplitInputs(frames, questions, text_encoder.features(frames, questions), images)

    train = inputs_of(representations.train)
    held_out = {role: inputs_of(frames) for role, frames in tests.items()}
    lengths = train.text.lengths
    options = _compact_options(name) if isinstance(text_encoder, Vocabulary) else {}
    with seeded("weights", seed):
        resize = representations.target_shape(name)
        model = _build_model(recipe, depth, text_encoder, train, resize, options)
        flops = flops_of_steps(model, train.load, lengths, schedule, seed, recipe.short_first)
    if train.images:
        train.images.keep_on(hardware)
    train.text.keep_on(hardware)

    digests = {frames.split: frames.digest for frames in (train.frames, *tests.values())}
    split = train.frames.split
    variant = train.frames.source.spec_of(split).splits[split].condition
    settings = asdict(recipe) | {
        "variant": variant,
        "representation": name,
        "depth": depth,
        "encoder": representations.details(name),
        "text_weights": text_encoder.weights,
        "train_images": len(train.frames),
        "digests": digests,
        "seed": seed,
        "precision": hardware.precision,
        **options,
    }
    del settings["depths"]  # those of the whole study
    run = Run(cell_folder(representations.folder, name, depth), settings)

    def score_checkpoint(step: int, log: Log) -> dict[str, Any]:
        """Write this step's answers, and return its point on the learning curve."""
        scores, ids, answers = _answer_tests(model, held_out, hardware)
        point = {"step": step, "flops": float(flops[:step].sum()), **scores}
        earlier_points = [{key: entry[key] for key in point} for entry in log if "flops" in entry]
        curve = [*earlier_points, point]
        details = run.recipe | {"flops_per_step": float(flops.mean()), "curve": curve}
        limits = {frames.split: len(frames) for frames in tests.values()}
        header = Header(f"{name}, {depth} layers, {variant}", digests, dict(limits), details)
        write_answers(_answers_path(run, step), header, ids, answers)
        return point

    batches = partial(short_first, lengths, schedule, seed) if recipe.short_first else None
    fit(
        model,
        Examples(len(train.answers), train.load, batches),
        schedule,
        run,
        seed=seed,
        hardware=hardware,
        inspect=score_checkpoint,
        compile=representations.compile,
    )
    return _answers_path(run, schedule.steps)


def _text_encoder(
    recipe: StudyRecipe, train: Frames, hardware: Hardware
) -> TextEncoder | Vocabulary:
    if recipe.text_model:
        return TextEncoder(recipe.text_model, hardware)
    return Vocabulary(Questions.read(train.source, train.split, len(train)).column("question"))


def _compact_options(name: str) -> dict[str, Any]:
    """Return the options of the compact model for a representation.

    Slots and the oracle's objects need none: they come with their places, and a spread near 1.
    """
    by_kind = {"dinov2": {"z_scored": True, "patches": True}, "encoder": {"z_scored": True}}
    return by_kind.get(name.removesuffix("-resized"), {})


def _build_model(
    recipe: StudyRecipe,
    depth: int,
    text_encoder: TextEncoder | Vocabulary,
    train: SplitInputs,
    resize: Shape | None,
    compact_options: Mapping[str, Any],
) -> VqaTransformer | CompactVqaTransformer:
    """Build the paper's model on a frozen text model, or the compact one on a vocabulary."""
    image_width = train.images.width if train.images else None
    if isinstance(text_encoder, TextEncoder):
        return VqaTransformer(
            train.text.width, image_width, resize, depth, recipe.heads, recipe.dropout
        )
    model = CompactVqaTransformer(
        text_encoder.words, image_width, resize, depth, recipe.heads, **compact_options
    )
    if train.images and model.z_score:
        sample = np.arange(min(len(train.images), _IMAGES_FOR_STATISTICS))
        tokens, real = train.images.batch(sample)
        model.z_score.standardize_on_padded(tokens.cpu(), real)
    return model


def _answer_tests(
    model: nn.Module, tests: Mapping[str, SplitInputs], hardware: Hardware
) -> tuple[dict[str, float], list[str], list[str]]:
    """Return each test's scores, the ids of all questions, and the model's answers to them."""
    scores: dict[str, float] = {}
    ids: list[str] = []
    answers: list[str] = []
    for role, inputs in tests.items():
        logits = _logits(model, inputs, hardware)
        predicted = logits.argmax(dim=1)
        scores[f"{role}_accuracy"] = (predicted == inputs.answers).double().mean().item()
        scores[f"{role}_cross_entropy"] = functional.cross_entropy(logits, inputs.answers).item()
        ids += inputs.questions.column("question_id")
        answers += [ANSWERS[index] for index in predicted.tolist()]
    return scores, ids, answers


def _logits(model: nn.Module, inputs: SplitInputs, hardware: Hardware) -> Tensor:
    """Return the model's logits for each of the split's questions, in stored order."""
    by_length = np.argsort(inputs.text.lengths, kind="stable")  # saves padding
    parts = []
    for start in range(0, len(by_length), _EVALUATION_BATCH):
        batch = inputs.load(by_length[start : start + _EVALUATION_BATCH])
        on_device = {name: hardware.move(value) for name, value in batch.items()}
        parts.append(model(**on_device)["logits"])
    stored_order = np.argsort(by_length)
    return torch.cat(parts).cpu()[stored_order]


def _answers_path(run: Run, step: int) -> Path:
    return run.folder / "answers" / f"{step:06}.parquet"

"""The way from a planned image to its row of questions."""

import itertools
from typing import cast

from editclevr_hf.data.columns import describe_frame, encode_row
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.schema import ImageRow, Row
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.language.generation import generate_questions
from editclevr_hf.language.programs import (
    CHOICE_SEPARATOR,
    Facts,
    answers_of,
    borderline_readings,
    relationships_in,
)
from editclevr_hf.render.frame import Renderer
from editclevr_hf.scenes.layout import MAX_SPARSE_OBJECTS
from editclevr_hf.specs.images import PlannedImage, count_objects, plan_image
from editclevr_hf.specs.spec import Spec

_MAX_SCENES = 100  # drawn for one image, until one allows enough questions
_TRIAL_SCENES = 5  # far fewer, so that no row of a build runs out


def make_row(
    spec: Spec, split: str, index: int, settings: Settings, renderer: Renderer
) -> ImageRow:
    """Plan and render row `index` of a split, and ask its questions."""
    plan, questions = plan_questions(spec, split, index, settings.seed)
    row = encode_row(
        {
            "image_id": plan.image_id,
            "variant": spec.splits[split].condition or "",
            **describe_frame(spec, plan.scene, plan.seed, renderer.render(plan.scene, plan.seed)),
            "relationships": relationships_in(plan.scene),
            "questions": questions,
            "floor": plan.floor,
            "engine": settings.engine,
            "samples": settings.samples,
        }
    )
    return cast(ImageRow, row)


def plan_questions(
    spec: Spec, split: str, index: int, seed: int = 0, *, scenes: int = _MAX_SCENES
) -> tuple[PlannedImage, list[Row]]:
    """Plan an image with its questions. One that allows too few gets other objects, as many."""
    most_found = 0
    for attempt in range(scenes):
        plan = plan_image(spec, split, index, seed, attempt)
        questions = _questions_about(spec, split, plan)
        # CLEVRTex keeps a scene with fewer, and its rows must stay as they are.
        if len(questions) == spec.questions_per_image or spec.standard:
            return plan, questions
        most_found = max(most_found, len(questions))
    count = len(plan.scene.objects)
    raise InputError(
        f"scenes with objects = {count} gave at most {most_found} different questions, not "
        f"{spec.questions_per_image}. Ask for fewer questions, more objects or more varied ones"
    )


def _questions_about(spec: Spec, split: str, plan: PlannedImage) -> list[Row]:
    scene, answers = plan.scene, answers_of(spec)
    objects = [thing.attributes for thing in scene.objects]
    readings = []
    if len(objects) > MAX_SPARSE_OBJECTS:  # only then may two objects nearly line up
        readings = borderline_readings(objects, scene.places, scene.studio.camera.ground_axes)
    questions = generate_questions(
        plan.image_id,
        Facts(objects, relationships_in(scene)),
        spec.types[split].world.types,
        count=spec.questions_per_image,
        answers=answers,
        readings=readings,
    )
    if spec.standard:
        return questions
    return [question | {"choices": CHOICE_SEPARATOR.join(answers)} for question in questions]


def require_enough_questions(spec: Spec) -> None:
    """Refuse, before any rendering, a spec whose emptiest scenes allow too few questions."""
    if spec.has_pairs or spec.is_built_in:
        return
    if spec.standard and spec.most_objects > MAX_SPARSE_OBJECTS:
        raise InputError(
            f"CLEVRTex's answers count to {MAX_SPARSE_OBJECTS}, so its folder cannot hold scenes "
            f"of {spec.most_objects} objects; choose another folder"
        )
    for name in spec.splits:
        fewest = spec.counts_of(name)[0]
        index = next(i for i in itertools.count() if count_objects(spec, name, i) == fewest)
        with error_context(f"splits.{name}"):
            plan_questions(spec, name, index, scenes=_TRIAL_SCENES)

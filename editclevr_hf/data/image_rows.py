"""The way from a planned image to its row of questions."""

from typing import cast

from editclevr_hf.data.columns import describe_frame, encode_row
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.schema import ImageRow
from editclevr_hf.language.generation import generate_questions
from editclevr_hf.language.programs import Facts, relationships_in
from editclevr_hf.render.frame import Renderer
from editclevr_hf.specs.images import plan_image
from editclevr_hf.specs.spec import Spec


def make_row(
    spec: Spec, split: str, index: int, settings: Settings, renderer: Renderer
) -> ImageRow:
    plan = plan_image(spec, split, index, settings.seed)
    facts = Facts([thing.attributes for thing in plan.scene.objects], relationships_in(plan.scene))
    row = encode_row(
        {
            "image_id": plan.image_id,
            "variant": spec.splits[split].condition,
            **describe_frame(spec, plan.scene, plan.seed, renderer.render(plan.scene, plan.seed)),
            "relationships": facts.relationships,
            "questions": generate_questions(plan.image_id, facts, spec.types[split].world.types),
            "floor": plan.floor,
            "engine": settings.engine,
            "samples": settings.samples,
        }
    )
    return cast(ImageRow, row)

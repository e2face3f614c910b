"""A seed plans the scenes and questions that it planned in each release."""

import pytest
from released import plans
from released.samples import EXPECTED, look_up, samples_of
from support import require_blender

pytestmark = pytest.mark.floors


@pytest.mark.parametrize("sample", samples_of("plans"))
def test_seeds_plan_the_same_pairs(sample):
    release, spec, recorded = look_up("plans", sample)
    if spec == "editclevr_tex":
        require_blender()
    if spec.endswith(".toml"):
        # The dataset beside the file keeps the spec as the release read it, with its defaults.
        spec = release / spec.removesuffix(".toml")
    assert plans.planned_pairs(spec, recorded["noise"]) == recorded["pairs"]


def test_seeds_plan_the_same_images_and_questions():
    require_blender()
    planned = plans.planned_images()
    for release, expected in EXPECTED.items():
        assert planned == expected["images"], release.name


def test_the_answers_keep_their_class_ids():
    for release, expected in EXPECTED.items():
        assert plans.answer_names() == expected["answers"], release.name

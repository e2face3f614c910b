"""Describe the scenes and questions that seeds plan, without rendering them."""

import json

import editclevr_hf as ec
from editclevr_hf.language.generation import generate_questions
from editclevr_hf.language.programs import ANSWERS, Facts, relationships_in
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.images import plan_image
from editclevr_hf.specs.pairs import pair_id, plan_pair

ROWS_AND_SEEDS = [(0, 0), (1, 0), (17, 0), (999, 0), (3, 7)]


def describe_scene(scene):
    """Give a line for each object, and a last one for the camera and the lights."""
    lines = []
    for thing in scene.objects:
        pose = [f"{number:.6f}" for number in (*thing.position, thing.rotation)]
        lines.append(" ".join([*thing.attributes.values(), *pose]))
    equipment = [scene.studio.camera, *scene.studio.lights]
    lines.append(" ".join(f"{number:.6f}" for item in equipment for number in item.position))
    return lines


def planned_pairs(spec, noise):
    spec = ec.Spec.load(spec)
    plans = {}
    for split in spec.splits:
        for index, seed in ROWS_AND_SEEDS:
            pair = plan_pair(spec, split, index, seed, noop_jitter=seed != 0, noise=noise)
            plans[pair_id(spec, split, index, seed)] = {
                "before": describe_scene(pair.before),
                "after": describe_scene(pair.after),
                "seeds": list(pair.seeds),
            }
    return plans


def planned_images():
    spec = ec.Spec.load("clevrtex")
    plans = {}
    for split in spec.splits:
        for index, seed in ROWS_AND_SEEDS[::2]:
            shot = plan_image(spec, split, index, seed)
            attributes = [thing.attributes for thing in shot.scene.objects]
            facts = Facts(attributes, relationships_in(shot.scene))
            questions = generate_questions(shot.image_id, facts, spec.types[split].world.types)
            plans[shot.image_id] = {
                "scene": [*describe_scene(shot.scene), shot.floor, shot.seed],
                "first question": [questions[0]["question"], ANSWERS[questions[0]["answer"]]],
                "all questions": digest_of(json.dumps(questions, sort_keys=True))[:16],
            }
    return plans


def answer_names():
    """List the answers in the order of their class ids."""
    return list(ANSWERS)

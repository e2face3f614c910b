"""Write the samples that pin a release. Run it at the release's commit, and never again for it.

python tests/released/pin.py tests/released/COMMIT
"""

import contextlib
import json
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch

import editclevr_hf as ec
from editclevr_hf.baselines.runs import Run
from editclevr_hf.baselines.slots.models import Dinosaur, SlotAutoencoder
from editclevr_hf.baselines.slots.recipes import RECIPES
from editclevr_hf.baselines.vqa.models import VqaTransformer
from editclevr_hf.language.generation import ask
from editclevr_hf.language.programs import ANSWERS, Facts, relationships_in
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.images import plan_image
from editclevr_hf.specs.pairs import pair_id, plan_pair

CLEVRTEX = ec.Spec.load("clevrtex")
EDITCLEVR = ec.Spec.load("editclevr")

ROWS_AND_SEEDS = [(0, 0), (1, 0), (17, 0), (999, 0), (3, 7)]
TINY_SLOTS = {"side": 16, "channels": 4, "width": 8}


def numbers(*shape):
    return torch.from_numpy(np.random.RandomState(0).uniform(0, 1, shape).astype(np.float32))


def model_outputs(folder):
    """What each checkpoint makes of fixed inputs."""
    everything = torch.ones(2, 5, dtype=torch.bool)
    question = numbers(2, 5, 8), everything, numbers(2, 5, 4), everything
    with torch.no_grad():
        outputs = {
            "slot-attention": SlotAutoencoder.from_pretrained(folder / "slot-attention")(
                255 * numbers(1, 256, 3)
            )["slots"],
            "dinosaur": Dinosaur.from_pretrained(folder / "dinosaur")(numbers(1, 4, 8))["masks"],
            "vqa": VqaTransformer.from_pretrained(folder / "vqa")(*question)["logits"],
        }
    return {name: values.flatten().tolist() for name, values in outputs.items()}


def described(scene):
    places = [scene.studio.camera, *scene.studio.lights]
    objects = [
        " ".join([*one.attributes.values(), *(f"{x:.6f}" for x in (*one.position, one.rotation))])
        for one in scene.objects
    ]
    return [*objects, " ".join(f"{x:.6f}" for one in places for x in one.position)]


def planned_pairs():
    plans = {}
    for split in EDITCLEVR.splits:
        for index, seed in ROWS_AND_SEEDS:
            pair = plan_pair(EDITCLEVR, split, index, seed, noop_jitter=bool(seed))
            frames = {"before": described(pair.before), "after": described(pair.after)}
            plans[pair_id(EDITCLEVR, split, index, seed)] = frames | {"seeds": list(pair.seeds)}
    return plans


def planned_images():
    plans = {}
    for split in CLEVRTEX.splits:
        for index, seed in ROWS_AND_SEEDS[::2]:
            shot = plan_image(CLEVRTEX, split, index, seed)
            kinds = [one.attributes for one in shot.scene.objects]
            facts = Facts(kinds, relationships_in(shot.scene))
            questions = ask(shot.image_id, facts, CLEVRTEX.types[split].world.types)
            plans[shot.image_id] = {
                "scene": [*described(shot.scene), shot.floor, shot.seed],
                "first question": [questions[0]["question"], ANSWERS[questions[0]["answer"]]],
                "all questions": digest_of(json.dumps(questions, sort_keys=True))[:16],
            }
    return plans


def colour_regions(images):
    """A poor encoder with soft masks, whose figures are neither all 0 nor all 1."""
    found = []
    for image in images:
        pixels = np.asarray(image)[2::4, 2::4] / 255
        centres = np.vstack([np.eye(3), 1 - np.eye(3), [[0, 0, 0]]]) * 0.25
        hues = pixels - pixels.min(axis=2, keepdims=True)
        masks = np.exp(-200 * ((hues - centres[:, None, None]) ** 2).sum(axis=3)) + 1e-9
        masks /= masks.sum(axis=0)
        vectors = np.einsum("khw,hwc->kc", masks, pixels) / masks.sum(axis=(1, 2))[:, None]
        found.append(ec.Objects(vectors, masks.round(1).astype(np.float16)))
    return found


def with_changes(rows):
    return [
        {"objects_before": row["objects_before"], "objects_after": row[f"objects_{frame}"]}
        | {"change": list(range(1, row["num_objects"] + 1))}
        for row, frame in zip(rows, ("after", "before") * len(rows), strict=False)
    ]


def train_tiny_slots(data, output):
    small = replace(RECIPES["slot-attention"]["small"], architecture=TINY_SLOTS)
    with mock.patch.dict(RECIPES["slot-attention"], small=small):
        return ec.train("slot-attention", data, output, recipe="small", steps=4, batch_size=2)


def write_data():
    # Many samples leave little noise, and so small files. `val` keeps the usual noise.
    ec.build("editclevr", engine="fast", scale=0.0004, samples=256)
    ec.build("editclevr", engine="fast", scale=0.002, samples=256, splits=["test_cogent"])
    ec.build("editclevr", engine="fast", scale=0.0004, splits=["val"])
    splits = ["clevrtex_super_hard_test", "clevrtex_cood"]
    ec.build("clevrtex", benchmark="clevrtex", engine="fast", scale=0.0005, splits=splits)
    for name in ("editclevr", "clevrtex"):
        shutil.rmtree(Path(name, ".editclevr"))


def write_scores():
    from datasets import load_dataset

    from editclevr_hf.hub.download import open_source
    from editclevr_hf.tasks.headers import Header
    from editclevr_hf.tasks.vqa.answer_files import write_answers

    for name, encoder in (("pixels", ec.baseline("pixels")), ("regions", colour_regions)):
        path = ec.encode(encoder, "editclevr", f"{name}.submission")
        ec.score(path, "editclevr", probe_c="auto").save(f"{name}.json")
    ec.Scorer("editclevr", probe_c="auto").fit("pixels.submission").save("scorer.safetensors")

    source = open_source("clevrtex")
    splits = source.manifest.splits
    asked = [one for split in splits for row in source.rows(split) for one in row["questions"]]
    answers = [ANSWERS[one["answer"]] if i % 3 else "yes" for i, one in enumerate(asked)]
    header = Header("mostly right", {name: split.digest for name, split in splits.items()})
    write_answers(Path("answers.parquet"), header, [one["question_id"] for one in asked], answers)
    ec.score("answers.parquet", "clevrtex").save("answers.json")

    rows = load_dataset("editclevr", "cogent_ood", split="test")
    images = load_dataset("clevrtex", "clevrtex_cood", split="test")
    return {
        "editclevr_sgia": ec.load_metric().compute(predictions=with_changes(rows), references=rows),
        "clevrtex_vqa": ec.load_metric("clevrtex_vqa").compute(
            predictions=["yes"] * 42, references=images[0]["questions"]
        ),
    }


def write_checkpoints():
    save = Run.save

    def stop_halfway(run, *arguments):
        save(run, *arguments)
        if len(arguments[-1]) == 2:
            raise KeyboardInterrupt

    train_tiny_slots("editclevr", "slot-attention")
    with mock.patch.object(Run, "save", stop_halfway), contextlib.suppress(KeyboardInterrupt):
        train_tiny_slots("editclevr", "unfinished-run")
    for name in ("slot-attention", "unfinished-run"):
        shutil.rmtree(Path(name, "masks"))
    torch.manual_seed(0)
    models = {
        "dinosaur": Dinosaur("any", 4, 8, width=8, decoder_width=8, anchored=True),
        "vqa": VqaTransformer(8, 4, layers=1),
    }
    for name, model in models.items():
        model.save_pretrained(name)
        Path(name, "README.md").unlink()


def write_metric_scripts():
    import datasets

    with tempfile.TemporaryDirectory() as cache:
        with mock.patch.object(datasets.config, "HF_MODULES_CACHE", cache):
            ec.register()
        for script in Path(cache).rglob("*.py"):
            shutil.copyfile(script, script.name)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    write_data()
    write_checkpoints()
    expected = {"metrics": write_scores(), "models": model_outputs(Path()), "answers": ANSWERS}
    expected |= {"pairs": planned_pairs(), "images": planned_images()}
    write_metric_scripts()
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")

"""Build the sample datasets, and record the rows with which each would grow."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from datasets import get_dataset_config_names, load_dataset
from released.stored_rows import read_split, summarize_row

import editclevr_hf as ec

FIRST_RELEASE = Path(__file__).resolve().with_name("3817934")
BUILT_IN_SPEC = Path(ec.__file__).with_name("specs") / "editclevr.toml"

# It names no noise, and so pins the release's default.
OWN_SPEC = """\
resolution = [64, 64]
objects = [2, 4]
passes = ["depth", "normals", "amodal"]

[factors]
color = ["red", "gray", "teal"]
shape = ["cube", "sphere", "torus"]

[colors]
teal = [0, 128, 128]

[splits.train]
size = 8
exclude = [{ color = "teal", shape = "cube" }]

[splits.validation]
size = 2

[splits.recolor]
size = 4
edits = ["color"]
target = [{ color = "teal", shape = "cube" }]

[splits.mixed]
size = 6
edits = ["shape", "swap", "move", "add", "remove", "viewpoint"]

[splits.two_edits]
size = 2
edits = ["color", "shape"]
edits_per_pair = 2

[splits.still]
size = 2
edits = ["none"]
"""
CYCLES_SPEC = """\
resolution = [64, 64]
objects = [2, 3]

[splits.train]
size = 1

[splits.still]
size = 1
edits = ["none"]
"""
ADDED_SPLIT = """
[splits.test_color]
size = 2000
condition = "B"
edits = ["color"]
"""

# More samples leave less noise and so smaller files, but make the tests of growth slower.
FAST = {"engine": "fast", "samples": 32, "seed": 0}
FRESH = FAST | {"noise": "fresh", "noop_jitter": False}
SHARED = FAST | {"noise": "shared"}
LIKE_PAPER = FAST | {"like_paper": True}
PLUS = SHARED | {"benchmark": "editclevr_plus"}
TEX = SHARED | {"benchmark": "editclevr_tex", "samples": 4}
CLEVRTEX = FAST | {"benchmark": "clevrtex", "samples": 4}
PLUS_SPLITS = ["multi_edit", "swap", "move", "add_remove", "viewpoint"]


@dataclass
class Build:
    """One call of `build`. The second scale is the one to which its splits are later grown."""

    splits: list[str]
    scales: tuple[float, float]
    options: dict
    spec: str | None = None


BUILDS = {
    "fresh-noise": [Build(["test_noop"], (0.0005, 0.001), FRESH)],
    "clevrtex": [Build(["clevrtex_cood_test"], (0.00001, 0.0005), CLEVRTEX)],
    "shared-noise": [
        Build(["train"], (0.0002, 0.0003), LIKE_PAPER),
        Build(["test_id", "test_noop"], (0.0003, 0.0006), LIKE_PAPER),
    ],
    "no-jitter": [Build(["test_noop"], (0.0005, 0.001), SHARED | {"noop_jitter": False})],
    "plus-and-tex": [
        Build(["train"], (0.0002, 0.0003), LIKE_PAPER),
        Build(PLUS_SPLITS, (0.0005, 0.001), PLUS),
        Build(["tex_id_train"], (0.0001, 0.0002), TEX),
        Build(["tex_no_edit", "tex_cood"], (0.0005, 0.001), TEX),
    ],
    "added-split": [
        Build(["val"], (0.0005, 0.002), FRESH),
        Build(["test_color"], (0.0005, 0.001), FRESH, "added-split.toml"),
    ],
    "own-spec": [
        Build(
            ["train", "validation", "recolor", "mixed", "two_edits", "still"],
            (1, 1.1),
            FRESH | {"seed": 7, "samples": 4},
            "own-spec.toml",
        )
    ],
    "changed-copy": [
        Build(
            ["train", "val", "test_id", "test_noop", "test_hard", "test_cogent"],
            (0.0008, 0.0011),
            FRESH,
            "changed-copy.toml",
        )
    ],
    "cycles": [
        Build(["train", "still"], (1, 2), FRESH | {"engine": "cycles", "seed": 3}, "cycles.toml")
    ],
}
# The first release recorded no growth. It has the same recipe, and so the same rows.
FIRST_RELEASE_BUILDS = {
    "editclevr": [
        Build(["val"], (0.0004, 0.002), FRESH | {"samples": 4}),
        Build(["test_noop"], (0.0004, 0.001), FRESH | {"samples": 256}),
    ],
    "clevrtex": [Build(["clevrtex_cood_test"], (0.0005, 0.0006), CLEVRTEX)],
}


def write_specs():
    built_in = BUILT_IN_SPEC.read_text("utf-8")
    specs = {
        "own-spec.toml": OWN_SPEC,
        "cycles.toml": CYCLES_SPEC,
        "changed-copy.toml": built_in.replace("[320, 240]", "[88, 66]"),
        "added-split.toml": built_in + ADDED_SPLIT,
    }
    for name, text in specs.items():
        Path(name).write_text(text, "utf-8")


def count_loaded_rows(folder):
    return {
        config: load_dataset(folder, config).num_rows for config in get_dataset_config_names(folder)
    }


def write_datasets():
    """Build every dataset, and return the number of rows in each split of each config."""
    write_specs()
    for folder, builds in BUILDS.items():
        for build in builds:
            spec = {"spec": build.spec} if build.spec else {}
            scale = build.scales[0]
            ec.build(folder, splits=build.splits, scale=scale, workers=1, **spec, **build.options)
        shutil.rmtree(Path(folder, ".editclevr"))
    return {folder: count_loaded_rows(folder) for folder in BUILDS}


def grow_copy(folder, builds):
    """Grow a copy of a dataset, and return each call's options with the rows that it added."""
    steps = []
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, "data"))
        for build in builds:
            options = build.options | {"splits": build.splits, "scale": build.scales[1]}
            ec.build(copy, workers=1, **options)
            added = {}
            for split in build.splits:
                old, grown = read_split(folder, split), read_split(copy, split)
                assert grown[: len(old)] == old and len(grown) > len(old), (folder, split)
                added[split] = [summarize_row(row) for row in grown[len(old) :]]
            steps.append({"options": options, "added": added})
    return steps


def record_growth():
    """Return the growth of each dataset, by its path from the folder of the samples."""
    growth = {folder: grow_copy(Path(folder), builds) for folder, builds in BUILDS.items()}
    for folder, builds in FIRST_RELEASE_BUILDS.items():
        growth[f"../{FIRST_RELEASE.name}/{folder}"] = grow_copy(FIRST_RELEASE / folder, builds)
    return growth

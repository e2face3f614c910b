"""Write submissions of every kind, their results, and saved scorers."""

import itertools
import json
from pathlib import Path

import numpy as np
from released.stored_rows import pixels_of, read_split

import editclevr_hf as ec

STRICT = {"matching": "strict", "probe_c": 1}
STRICT_AUTO = {"matching": "strict", "probe_c": "auto"}
SOFT_AUTO = {"matching": "soft", "probe_c": "auto"}

# By the result's name: its submission, its dataset, and the options of `score`.
RESULTS = {
    "pixels": ("pixels", "shared-noise", STRICT),
    "pixels-auto": ("pixels", "shared-noise", STRICT_AUTO),
    "pixels-authors": ("pixels", "shared-noise", STRICT | {"protocol": "authors"}),
    "compact": ("compact", "shared-noise", STRICT),
    "compact-soft": ("compact", "shared-noise", SOFT_AUTO),
    "compact-with-data": ("compact-with-data", "shared-noise", STRICT_AUTO),
    "compact-without-data": ("compact-without-data", "shared-noise", STRICT_AUTO),
    "two-worlds": ("two-worlds", "plus-and-tex", STRICT_AUTO),
    "own-spec": ("own-spec", "own-spec", STRICT_AUTO),
    "changed-copy": ("changed-copy", "changed-copy", STRICT_AUTO),
    "changes": ("changes", "shared-noise", {}),
    "changes-own-spec": ("changes-own-spec", "own-spec", {}),
    "vqa": ("vqa", "clevrtex", {}),
}
SCORERS = ["two-worlds", "own-spec"]


def colour_regions(images):
    """Encode poorly, with soft masks of the frame's size, so that figures are not all 0 or 1."""
    centres = np.vstack([np.eye(3), 1 - np.eye(3), [[0, 0, 0]]]) * 0.25
    found = []
    for image in images:
        pixels = np.asarray(image) / 255
        hues = pixels - pixels.min(axis=2, keepdims=True)
        masks = np.exp(-200 * ((hues - centres[:, None, None]) ** 2).sum(axis=3)) + 1e-9
        masks /= masks.sum(axis=0)
        vectors = np.einsum("khw,hwc->kc", masks, pixels) / masks.sum(axis=(1, 2))[:, None]
        found.append(ec.Objects(vectors, masks.round(1).astype(np.float32)))
    return found


def rows_of(folder):
    for split in json.loads(Path(folder, "editclevr.json").read_bytes())["splits"]:
        yield from read_split(Path(folder), split)


def encoded_rows(folder):
    for row in rows_of(folder):
        encoded = {"pair_id": row["pair_id"]}
        for frame in ("before", "after"):
            [objects] = colour_regions([pixels_of(row[f"image_{frame}"])])
            encoded |= {f"vectors_{frame}": objects.vectors, f"masks_{frame}": objects.masks}
        yield encoded


def attribute_changes(row, factors):
    """List a pair's changes as a reply would. They are right only for edits of attributes."""
    changes = []
    for before, after in zip(row["objects_before"], row["objects_after"], strict=False):
        described = {factor: names[before[factor]] for factor, names in factors.items()}
        for factor, names in factors.items():
            if before[factor] != after[factor]:
                new_value = names[after[factor]]
                changes.append({"object": described, "attribute": factor, "new_value": new_value})
    return changes


def change_describer(folder):
    """Make a model that looks its replies up, but hedges at every fourth."""
    factors = ec.Spec.load(folder).factors
    rows = {pixels_of(row["image_before"]).tobytes(): row for row in rows_of(folder)}
    calls = itertools.count(1)

    def describe(images, prompt):
        if next(calls) % 4 == 0:
            return "I cannot tell."
        row = rows[np.asarray(images[0]).tobytes()]
        return json.dumps({"changes": attribute_changes(row, factors)})

    return describe


def guess_answer(images, prompt):
    guesses = ["Yes.", "no", "The answer is 1", "small"]
    return guesses[len(prompt) % len(guesses)]


def write_submissions():
    ec.encode(ec.baseline("pixels"), "shared-noise", "pixels.submission")
    ec.encode(colour_regions, "shared-noise", "compact.submission")
    for name, data in (("compact-with-data", "shared-noise"), ("compact-without-data", None)):
        rows = encoded_rows("shared-noise")
        ec.write_submission(f"{name}.submission", rows, model=name, data=data)
    ec.encode(ec.baseline("pixels"), "plus-and-tex", "two-worlds.submission")
    ec.encode(colour_regions, "own-spec", "own-spec.submission")
    ec.encode(ec.baseline("pixels"), "changed-copy", "changed-copy.submission")
    for name, data in (("changes", "shared-noise"), ("changes-own-spec", "own-spec")):
        ec.ask(change_describer(data), data, "changes", submission=f"{name}.submission")
    ec.ask(guess_answer, "clevrtex", "vqa", submission="vqa.submission")


def write_results():
    """Write the submissions and their results, and return how each result was scored."""
    write_submissions()
    scored = {}
    for name, (stem, data, options) in RESULTS.items():
        submission = f"{stem}.submission"
        ec.score(submission, data, **options).save(f"{name}.json")
        scored[name] = {"submission": submission, "data": data, "options": options}
    return scored


def write_scorers():
    """Save the scorers of some results, and return the result's name by the scorer's file."""
    saved = {}
    for name in SCORERS:
        stem, data, options = RESULTS[name]
        ec.Scorer(data, **options).fit(f"{stem}.submission").save(f"{name}.safetensors")
        saved[f"{name}.safetensors"] = name
    return saved

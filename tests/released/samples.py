"""Where the samples of each release are, and what was recorded with them."""

import json
from pathlib import Path

RELEASED = Path(__file__).parent

# The first release recorded less of what its samples are, and in other words.
FIRST = RELEASED / "3817934"
FIRST_EXPECTED = json.loads((FIRST / "expected.json").read_bytes())
AUTO = {"matching": "strict", "probe_c": "auto"}
FIRST_CONTENTS = {
    "datasets": {
        "editclevr": {"cogent_ood": {"test": 4}, "cogent_ood_core": {"test": 1}},
        "clevrtex": {"clevrtex_cood": {"test": 2}},
    },
    "results": {
        "pixels": {"submission": "pixels.submission", "data": "editclevr", "options": AUTO},
        "regions": {"submission": "regions.submission", "data": "editclevr", "options": AUTO},
        "answers": {"submission": "answers.parquet", "data": "clevrtex", "options": {}},
    },
    "scorers": {"scorer.safetensors": "pixels"},
    "metrics": [
        {
            "script": script,
            "data": data,
            "config": config,
            "split": "test",
            "figures": FIRST_EXPECTED["metrics"][script],
        }
        for script, data, config in [
            ("editclevr_sgia", "editclevr", "cogent_ood"),
            ("clevrtex_vqa", "clevrtex", "clevrtex_cood"),
        ]
    ],
    "plans": {"editclevr": {"noise": "fresh", "pairs": FIRST_EXPECTED["pairs"]}},
    "growth": {},  # recorded with the next release
}

# By the release's folder.
EXPECTED = {
    path.parent: json.loads(path.read_bytes()) for path in sorted(RELEASED.glob("*/expected.json"))
}
EXPECTED[FIRST] |= FIRST_CONTENTS


def samples_of(kind):
    """List the samples of one kind in all releases, each as "COMMIT/NAME"."""
    return [f"{release.name}/{name}" for release in EXPECTED for name in EXPECTED[release][kind]]


def look_up(kind, sample):
    """Return the folder of a sample's release, the sample's name, and what was recorded of it."""
    commit, _, name = sample.partition("/")
    return RELEASED / commit, name, EXPECTED[RELEASED / commit][kind][name]

"""The additive readout, the ceiling and a user's classifier, from end to end."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from support import FRAMES, one_hot, stored_rows

import editclevr_hf as ec

LIMITS = {"editclevr": 0, "train": 160, "val": 16, "test_id": 48, "test_cogent": 32}
ADDITIVE, CEILING = {"probe": "additive"}, {"probe_on": "all"}


@pytest.fixture(scope="module")
def rows(built):
    return [row for split in LIMITS if LIMITS[split] for row in stored_rows(built, split)]


def score(data, rows, vectors_of, **options):
    predictions = [
        {"pair_id": row["pair_id"]} | {f"vectors_{f}": vectors_of(row, f) for f in FRAMES}
        for row in rows
    ]
    return ec.Scorer(data, limits=LIMITS, **options).fit(predictions).score(predictions)


def sgia(result, suite):
    return result.suites[suite]["sgia_all"]["mean"]


@pytest.mark.parametrize("options", [ADDITIVE, CEILING, ADDITIVE | CEILING])
@pytest.mark.parametrize(
    ("control", "expected"), [("ground-truth", 1), ("constant", 0), ("random", 0)]
)
@pytest.mark.slow
def test_the_controls_keep_their_scores(built, options, control, expected):
    limits = LIMITS | {"test_id": 12, "test_cogent": 12}
    result = ec.run(ec.baseline(control), built, limits=limits, **options)
    assert sgia(result, "atomic_id") == sgia(result, "cogent_ood") == expected


def test_the_additive_readout_resists_the_shortcut_from_shape_to_colour(built, rows):
    def faint_colour(row, frame):
        return one_hot(row[f"objects_{frame}"]) * ([0.15] * 8 + [1] * 7)

    linear, additive = (score(built, rows, faint_colour, **options) for options in ({}, ADDITIVE))
    assert sgia(linear, "cogent_ood") < 0.3
    assert sgia(additive, "atomic_id") == sgia(additive, "cogent_ood") == 1


def test_only_the_ceiling_reads_a_code_in_which_colour_and_shape_are_one(built, rows):
    def entangled(row, frame):
        objects = row[f"objects_{frame}"]
        joint = np.eye(24)[[3 * thing["color"] + thing["shape"] for thing in objects]]
        return np.hstack([joint, one_hot(objects)[:, 8:]])

    assert sgia(score(built, rows, entangled, **ADDITIVE), "cogent_ood") < 0.2
    ceiling = score(built, rows, entangled, **CEILING)
    assert sgia(ceiling, "cogent_ood") > 0.8
    assert str(ceiling).startswith("model: ceiling: ")
    with pytest.raises(ec.InputError, match="ceiling"):
        ec.compare(score(built, rows, entangled), ceiling)


def test_no_probe_of_a_ceiling_reads_a_pair_that_it_learned(built, rows):
    def fingerprint(row, frame):
        """Tells nothing of the labels, but a nearest neighbour that had seen it would be exact."""
        kinds = one_hot(row[f"objects_{frame}"]) @ 2 ** np.arange(15)
        scene = int(row["pair_id"][-8:], 16)
        return [np.random.default_rng([scene, int(kind)]).normal(size=32) for kind in kinds]

    result = score(built, rows, fingerprint, probe=KNeighborsClassifier(1), **CEILING)
    assert result["fitted_on"]["train"]["held_out_pairs"] > 25
    assert sgia(result, "cogent_ood") == 0


def test_a_saved_additive_scorer_gives_the_same_figures(tiny_original, tmp_path):
    pixels = ec.baseline("pixels")
    scorer = ec.Scorer(tiny_original, **ADDITIVE).fit(pixels)
    scorer.save(tmp_path / "scorer.safetensors")
    loaded = ec.Scorer.load(tmp_path / "scorer.safetensors", tiny_original).score(pixels)
    assert loaded["probe"] == "additive" and loaded["columns"] == scorer.score(pixels)["columns"]


def test_a_classifier_is_cloned_for_each_factor_and_recorded(tiny_original):
    classifier, pixels = LogisticRegression(max_iter=1000), ec.baseline("pixels")
    own = ec.run(pixels, tiny_original, probe=classifier)
    assert own["columns"] == ec.run(pixels, tiny_original, probe_c=1)["columns"]
    assert own["probe"] == "LogisticRegression(max_iter=1000)" and own.to_json()
    assert not hasattr(classifier, "coef_")


def test_a_random_classifier_gives_the_same_result_twice(tiny_original):
    options = {"probe": ExtraTreesClassifier(2), "limits": {"test_hard": 0, "test_noop": 0}}
    first, second = (ec.run(ec.baseline("random"), tiny_original, **options) for _ in range(2))
    assert first == second


@pytest.mark.parametrize(
    ("options", "cause"), [({"probe": KNeighborsClassifier()}, "pickle"), (CEILING, "a ceiling")]
)
def test_what_cannot_be_saved_is_named(tiny_original, tmp_path, options, cause):
    scorer = ec.Scorer(tiny_original, **options).fit(ec.baseline("ground-truth"))
    with pytest.raises(ec.InputError, match=cause):
        scorer.save(tmp_path / "scorer.safetensors")


@pytest.mark.parametrize("probe", [LinearRegression(), LogisticRegression, print])
def test_anything_but_a_classifier_is_refused(tiny_original, probe):
    with pytest.raises(ec.InputError, match="probe"):
        ec.Scorer(tiny_original, probe=probe)

"""Encoders on EditCLEVR-Challenge: thresholds, from the run to the tables and the report."""

import csv
import io
import json
import math

import numpy as np
import pytest
from support import editclevr, perfect_submission_rows, stored_rows

import editclevr_hf as ec
from editclevr_hf.data.references import read_truth
from editclevr_hf.data.truth import Truth
from editclevr_hf.scenes.edits import EditRecord
from editclevr_hf.tasks.changes.judging import as_reply, true_changes
from editclevr_hf.tasks.objects.pair_scores import localization_scores
from editclevr_hf.tasks.objects.which_object import which_object_scores
from editclevr_hf.tasks.pairs.graded import GradedEdit

pytestmark = pytest.mark.slow

GRADED = ["graded_hue", "graded_scale", "graded_shift", "graded_turn"]
FACTORS = ("color", "material", "size", "shape")
ONLY_SHIFTS = {"tint": 0, "both": 0, "busy": 0}


@pytest.fixture(scope="module")
def faint(tmp_path_factory):
    """A user's graded suites and one of mixed edits, with no training split."""
    splits = {
        "tint": {"size": 120, "edits": ["hue"], "amount": [1, 60]},
        "nudge": {"size": 30, "edits": ["shift"], "amount": [0.1, 1]},
        "both": {"size": 4, "edits": ["hue", "scale"]},
        "busy": {"size": 3, "edits": ["color", "move"], "edits_per_pair": [0, 2], "orbit": [5, 30]},
    }
    spec = ec.Spec(resolution=(96, 72), min_pixels=8, objects=(3, 4), splits=splits)
    folder = tmp_path_factory.mktemp("faint") / "editclevr"
    ec.build(folder, spec=spec, samples=1, workers=1)
    return folder


def observer_rows(rows, threshold, seed=0):
    """Move the changed object's vector with a logistic probability, and otherwise any object's."""
    rng, predictions = np.random.default_rng(seed), []
    for row in rows:
        count, amount = row["num_objects"], row["edits"][0]["amount"]
        sees = rng.random() < 1 / (1 + (threshold / amount) ** 3)
        after = np.ones((count, 2))
        after[row["edited_object"] if sees else rng.integers(count), 0] = 2
        vectors = {"vectors_before": np.ones((count, 2)), "vectors_after": after}
        predictions.append({"pair_id": row["pair_id"], **vectors})
    return predictions


@pytest.fixture(scope="module")
def tinted(faint):
    return stored_rows(faint, "tint")


@pytest.fixture(scope="module")
def observe(faint, tinted):
    scorer = ec.Scorer(faint)

    def result_of(name, threshold, seed=0):
        result = scorer.score(observer_rows(tinted, threshold, seed), model=name)
        result["seed"] = seed
        return result

    return result_of


@pytest.fixture(scope="module")
def observers(observe):
    thresholds = {"keen": 4, "blunt": 20, "blind": 1e9, "perfect": 1e-9}
    return {name: observe(name, threshold) for name, threshold in thresholds.items()}


@pytest.mark.parametrize(
    "options", [{}, {"probe": "additive"}, {"probe_on": "all"}, {"protocol": "authors"}], ids=str
)
def test_the_ground_truth_reads_every_mixed_pair_and_sees_every_amount(challenge, options):
    result = ec.run(ec.baseline("ground-truth"), challenge, **options)
    assert result.flat()["mixed/sgia_all"] == result.flat()["mixed/eoa"] == 1
    assert list(result.thresholds) == GRADED
    for suite in GRADED:
        assert list(result.suites[suite]) == ["which_object"]
        assert result.flat()[f"{suite}/which_object"] == 1
        assert "below the range" in result.thresholds[suite]["note"]
    assert set(result["breakdowns"]["mixed"]["num_edits"]) == set("01234")
    assert "none" in result["breakdowns"]["mixed"]["edit_factor"]


@pytest.mark.parametrize("control", ["constant", "random"])
def test_trivial_models_have_no_threshold(challenge, control, caplog):
    result = ec.run(ec.baseline(control), challenge)
    assert result.flat()["mixed/sgia_all"] == 0
    assert [result.thresholds[suite]["mean"] for suite in GRADED] == [None] * 4
    assert str(result).count("no threshold") == 4
    assert "No pairs of" not in caplog.text


@pytest.mark.parametrize("matching", ["iou", "strict", "soft"])
def test_a_model_with_its_own_masks_is_scored_under_every_matching(faint, matching):
    rows = perfect_submission_rows(faint)
    edited = {row["pair_id"]: row["edited_object"] for row in stored_rows(faint, "nudge")}
    rows = [row for row in rows if row["pair_id"] in edited]
    for row in rows:
        row["vectors_after"][edited[row["pair_id"]]] += 1
        for frame in ("before", "after"):  # a slot for the floor, which a shift uncovers
            masks, vectors = row[f"masks_{frame}"], row[f"vectors_{frame}"]
            row[f"masks_{frame}"] = np.concatenate([masks, ~masks.any(axis=0, keepdims=True)])
            row[f"vectors_{frame}"] = np.concatenate([vectors, np.ones_like(vectors[:1])])
    result = ec.Scorer(faint, matching=matching).score(rows)
    assert result["masks"] == "predicted"
    assert result.flat()["nudge/which_object"] == result.flat()["nudge/changed_found"] == 1


def mask_centres(images, masks):
    return [[[*np.argwhere(mask).mean(axis=0), 50] for mask in planes] for planes in masks]


def fixed_grid(images):
    cells = np.eye(108).reshape(108, 9, 12)
    return [(np.eye(108), cells)] * len(images)


@pytest.mark.parametrize("blind", [ec.Oracle(mask_centres), fixed_grid])
def test_true_masks_tell_a_blind_model_nothing(faint, blind):
    result = ec.run(blind, faint, limits=ONLY_SHIFTS)
    assert result.thresholds["nudge"]["mean"] is None
    assert all(row["which_object"] <= round(row["chance"], 6) for row in result.rows)


def mean_colors(images, masks):
    return [
        [[*np.asarray(image)[mask].mean(axis=0), 100] for mask in planes]
        for image, planes in zip(images, masks, strict=True)
    ]


def test_pooling_under_the_true_masks_does_not_cancel_a_large_shift(faint):
    result = ec.run(ec.Oracle(mean_colors), faint, limits=ONLY_SHIFTS)
    assert np.mean([row["which_object"] for row in result.rows if row["amount"] > 0.3]) > 0.85


def test_a_tie_or_a_missing_object_earns_no_more_than_chance():
    def score(change, found):
        edit = GradedEdit("hue", "degrees of hue", object=0, amount=5, chance=0.25)
        return which_object_scores(edit, np.array(change), np.array(found, bool))["which_object"]

    assert score([2, 1, 1, 1], [1, 1, 1, 1]) == score([2, 3, 1, 1], [1, 0, 1, 1]) == 1
    assert score([2, 2, 1, 1], [1, 1, 1, 1]) == score([0, 0, 0, 0], [0, 0, 0, 0]) == 0.25
    assert score([1, 2, 2, 1], [1, 1, 1, 1]) == score([2, 1, 1, 1], [0, 1, 1, 1]) == 0


def test_a_moved_object_is_no_rival_of_one_whose_attribute_changes():
    edits = (EditRecord("attribute", 0), EditRecord("move", 1))
    truth = Truth(np.array([[0], [1], [2]]), np.array([[3], [1], [2]]), edits=edits)
    scores = localization_scores(truth, np.array([0.3, 0.9, 0.1]), np.ones(3, bool))
    assert scores == pytest.approx({"eoa": 1, "cls": 0.75})


def test_graded_suites_need_no_training_pairs_and_others_do(challenge, tmp_path):
    pixels, path = ec.baseline("pixels"), tmp_path / "pixels.submission"
    result = ec.run(pixels, challenge, limits={"mixed": 0}, submission=path)
    assert list(result.used_splits) == GRADED and result["noise"] == "fresh"
    assert result.data.endswith("): " + ", ".join(f"{split} 8" for split in GRADED))
    assert ec.score(path, challenge).thresholds == result.thresholds
    with pytest.raises(ec.InputError, match="the probes need"):
        ec.run(pixels, challenge, limits={"train": 0})
    with pytest.raises(ec.InputError, match="the probes need"):
        ec.score(ec.encode(pixels, challenge, path, limits={"train": 0}), challenge)
    with pytest.raises(ec.InputError, match="fit the scorer"):
        ec.Scorer(challenge).score(pixels)


def test_a_spec_without_a_train_split_gets_the_figures_that_need_no_probes(faint, tmp_path):
    for submission in (None, tmp_path / "pixels.submission"):
        result = ec.run(ec.baseline("pixels"), faint, limits={"tint": 3}, submission=submission)
        assert list(result.thresholds) == ["tint", "nudge"]
        assert "ned" in result.suites["busy"] and "sgia_all" not in result.suites["busy"]


def test_a_suite_of_two_units_says_why_it_has_no_threshold(faint):
    result = ec.run(ec.baseline("ground-truth"), faint)
    assert list(result.thresholds) == ["tint", "nudge"]
    assert "mixes units" in str(result) and "sees a shift from" in str(result)


def test_a_result_holds_prints_and_keeps_its_threshold(observers, tmp_path):
    keen, blind = observers["keen"], observers["blind"]
    found = keen["thresholds"]["tint"]
    assert list(found) == ["mean", "ci_low", "ci_high", "n"] and found["n"] == 120
    assert 2 < found["ci_low"] < 4 < found["ci_high"] < 8
    assert f"sees a change of hue from {found['mean']:.3g} degrees [" in str(keen)
    assert "SGIA" not in str(keen)
    blind.save(tmp_path / "blind.json")
    assert ec.Result.load(tmp_path / "blind.json").thresholds == blind.thresholds
    ranked = sorted(observers, key=lambda name: observers[name].flat()["tint/threshold"])
    assert ranked == ["perfect", "keen", "blunt", "blind"]


def test_the_evaluate_module_gives_the_same_threshold(observers, tinted):
    metric = ec.load_metric()
    metric.add_batch(predictions=observer_rows(tinted, 4), references=tinted)
    figures, expected = metric.compute(intervals=True), observers["keen"].thresholds["tint"]
    assert figures["tint/threshold"] == figures["threshold"] == expected["mean"]
    assert figures["tint/threshold_ci_high"] == expected["ci_high"]
    assert not {"ned", "eoa", "sgia_all"} & set(figures)
    blind = metric.compute(predictions=observer_rows(tinted, 1e9), references=tinted)
    assert blind["threshold"] == math.inf


def test_the_evaluate_module_takes_every_suite_in_padded_batches(challenge):
    rows = [row for suite in ["mixed", *GRADED] for row in stored_rows(challenge, suite)]
    predictions = []
    for row in rows:
        prediction = {}
        for frame in ("before", "after"):
            objects = row[f"objects_{frame}"]
            prediction[f"objects_{frame}"] = [{f: thing[f] for f in FACTORS} for thing in objects]
        prediction["change"] = np.arange(row["num_objects"]) == row["edited_object"]
        predictions.append(prediction)
    figures = ec.load_metric().compute(predictions=predictions, references=ec.collate(rows))
    assert figures["mixed/sgia_all"] == 1 and "threshold" not in figures
    for suite in GRADED:
        assert figures[f"{suite}/threshold_below_range"] == 1
        assert f"{suite}/sgia_all" not in figures


def test_replies_get_a_threshold_and_silence_counts_as_a_guess(faint, tinted, tmp_path):
    vocabulary, path = ec.Spec.load(faint).vocabulary, tmp_path / "replies.jsonl"
    replies = []
    for row in tinted:
        sees = row["edits"][0]["amount"] > 10
        claims = true_changes(read_truth(row, vocabulary), vocabulary) if sees else []
        replies.append({"pair_id": row["pair_id"], "reply": as_reply(claims)})
    path.write_text("\n".join(map(json.dumps, replies)))
    result = ec.score(path, faint, task="changes")
    found = result.thresholds["tint"]
    assert 7 < found["ci_low"] < 10 < found["ci_high"] < 14
    assert "right attribute on tint; right value on tint" in str(result)
    assert {row["credit"] for row in result.rows} == {1, 0.25, 0.333333}
    figures = ec.load_metric("editclevr_changes").compute(predictions=replies, references=tinted)
    assert figures["tint/threshold"] == found["mean"]


def test_compare_takes_thresholds(observers, observe, tmp_path, capsys):
    keen, blunt, blind = observers["keen"], observers["blunt"], observers["blind"]
    found = ec.compare(keen, blunt)["tint"]["threshold"]
    assert found["mean"] == blunt.flat()["tint/threshold"] - keen.flat()["tint/threshold"]
    assert 0 < found["ci_low"] < 16 < found["ci_high"]
    varied = [observe("varied", threshold, seed) for seed, threshold in enumerate((2, 20))]
    assert ec.compare(varied, blunt)["tint"]["threshold"]["ci_low"] < 0

    paths = [tmp_path / "keen.json", tmp_path / "blind.json"]
    keen.save(paths[0])
    blind.save(paths[1])
    editclevr("compare", *paths)
    [line] = [line for line in capsys.readouterr().out.splitlines() if "degrees of hue" in line]
    assert "? [+" in line and line.endswith("*")
    editclevr("compare", *paths, "--json")
    bounds = json.loads(capsys.readouterr().out)["tint"]["threshold"]
    assert bounds["mean"] is bounds["ci_high"] is None and bounds["ci_low"] > 0


def test_tables_show_thresholds_by_default(observers, observe):
    keen, blunt, blind, perfect = observers.values()
    markdown = ec.table([blunt, keen, blind], "markdown")
    assert "| tint threshold (degrees of hue) |" in markdown
    assert f"| keen | **{keen.thresholds['tint']['mean']:.3g}** |" in markdown
    assert "| blind | none (a) |" in markdown
    assert r"\textbf{$\leq$ 1" in ec.table([keen, perfect], "latex")

    seeds = [keen, observe("keen", 4, seed=1)]
    unlucky = [observe("unlucky", 4, seed=0), observe("unlucky", 1e9, seed=1)]
    merged, failed = csv.DictReader(io.StringIO(ec.table([*seeds, *unlucky], "csv")))
    amounts = [seed.thresholds["tint"]["mean"] for seed in seeds]
    assert float(merged["tint/threshold"]) == pytest.approx(np.mean(amounts), 1e-5)
    assert float(merged["tint/threshold_std"]) == pytest.approx(np.std(amounts, ddof=1), 1e-5)
    assert failed["tint/threshold"] == "inf" and "1 of its 2 seeds" in failed["notes"]


def test_a_lead_among_tiny_amounts_is_bold(faint, tinted):
    def with_tiny_amounts(threshold):
        result = ec.Scorer(faint).score(observer_rows(tinted, threshold), model=f"at {threshold}")
        result["columns"]["amount"] = [amount / 1e5 for amount in result["columns"]["amount"]]
        for key in ("mean", "ci_low", "ci_high"):
            result["thresholds"]["tint"][key] /= 1e5
        result["curves"]["tint"]["faintest"] /= 1e5
        return result

    assert "**0.0000" in ec.table([with_tiny_amounts(4), with_tiny_amounts(20)], "markdown")


def test_the_report_draws_the_curves(observers, tmp_path):
    markdown, page = (
        path.read_text("utf-8") for path in ec.report([*observers.values()], tmp_path)
    )
    assert "![Thresholds](thresholds.png)" in markdown and (tmp_path / "thresholds.pdf").exists()
    for text in (markdown, page):
        assert "Clear leads: perfect on tint" in text and "SGIA" not in text
        places = [text.rindex(name) for name in ("perfect", "keen", "blunt", "blind")]
        assert places == sorted(places)

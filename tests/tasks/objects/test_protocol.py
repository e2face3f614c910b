import json

import numpy as np
import pytest
from support import checksums, editclevr, perfect_submission_rows, stored_rows

import editclevr_hf as ec

IDS_ONLY = {"val": 0, "test_noop": 0, "test_hard": 0, "test_cogent": 0}


@pytest.fixture(scope="module")
def perfect(built):
    return perfect_submission_rows(built)


@pytest.fixture(scope="module")
def scorer(built, perfect):
    return ec.Scorer(built, probe_c="auto", limits=IDS_ONLY).fit(perfect)


def changed(rows, spoil, split="test_id"):
    return [row | spoil(row) if row["pair_id"].startswith(split) else row for row in rows]


@pytest.mark.floors
def test_the_ground_truth_scores_one_in_every_suite(built):
    result = ec.run(ec.baseline("ground-truth"), built, probe_c="auto")
    assert len(result.suites) == 6 and len(result["gaps"]) == 2
    assert result.suites.pop("no_edit")["ned"]["mean"] == 0
    for suite in set(result.suites) - {"no_edit"}:
        assert {one["mean"] for one in result.suites[suite].values()} == {1}
    assert result.suites["cogent_ood_core"]["sgia"]["n"] == len(checksums(built, "cogent_ood_core"))
    assert result["breakdowns"]["atomic_id"]["edit_factor"]["size"]["sgia"]["n"] == 12
    assert (result["engine"], result["probe_c_used"]) == ("fast", 10_000 / 160)


@pytest.mark.slow
def test_controls_fall_in_their_order(built):
    limits = IDS_ONLY | {"test_noop": 8}
    constant, random, pixels = (
        ec.run(ec.baseline(name), built, probe_c="auto", limits=limits).flat()
        for name in ("constant", "random", "pixels")
    )
    assert (
        constant["atomic_id/sgia_all"] == constant["atomic_id/eoa"] == constant["no_edit/ned"] == 0
    )
    assert random["atomic_id/sgia_all"] == 0 and random["no_edit/ned"] > 1.3
    assert pixels["atomic_id/tfa"] > 0.6 and pixels["atomic_id/eoa"] > 0.8


@pytest.mark.parametrize("matching", ["strict", "soft"])
@pytest.mark.slow
def test_one_mask_over_everything_earns_nothing(built, perfect, matching):
    def cover(row):
        everything = np.ones((1, 4, 4), bool)
        return {k: v[:1] if k[0] == "v" else everything for k, v in row.items() if k != "pair_id"}

    rows = changed(perfect, cover)
    result = ec.Scorer(built, matching=matching, limits=IDS_ONLY).fit(rows).score(rows)
    assert result.flat()["atomic_id/sgia_all"] == 0


def test_spoiling_the_masks_of_hard_rows_raises_sgia_but_not_sgia_all(scorer, perfect):
    def when_hard(spoil):
        return changed(perfect, lambda row: spoil(row) if len(row["vectors_before"]) > 4 else {})

    honest = scorer.score(when_hard(lambda row: {"vectors_after": row["vectors_before"]})).flat()
    gamed = scorer.score(when_hard(lambda row: {"masks_after": row["masks_after"] & False})).flat()
    assert [honest[f"atomic_id/{m}"] for m in ("sgia", "coverage", "sgia_all")] == [0.5, 1, 0.5]
    assert [gamed[f"atomic_id/{m}"] for m in ("sgia", "coverage", "sgia_all")] == [1, 0.5, 0.5]


def test_each_failure_has_its_cause(built, scorer, perfect):
    truth = next(row for row in stored_rows(built, "test_id") if row["edit_factor"] == 0)
    target, row = (
        truth["edited_object"],
        next(r for r in perfect if r["pair_id"] == truth["pair_id"]),
    )

    def flipped(frame, index):
        vectors = row[f"vectors_{frame}"].copy()
        vectors[index, 8:10] = 1 - vectors[index, 8:10]  # the material
        return {f"vectors_{frame}": vectors}

    bystander_lost = {
        name: np.delete(row[name], target - 1, 0) for name in ("vectors_after", "masks_after")
    }
    for cause, change in [
        ("not found", {"vectors_after": [], "masks_after": []}),
        ("not found", bystander_lost),
        ("target wrong", {"vectors_after": row["vectors_before"]}),
        ("another factor moved", flipped("after", target)),
        ("a bystander moved", flipped("after", target - 1)),
        ("scene misread", flipped("before", target - 1) | flipped("after", target - 1)),
    ]:
        result = scorer.score([one | change if one is row else one for one in perfect])
        assert {(r["pair_id"], r["cause"]) for r in result.rows if r["cause"]} == {
            (row["pair_id"], cause)
        }
        assert result.flat()["atomic_id/sgia_all"] == 47 / 48


def test_neither_row_order_nor_slot_order_matters(built, scorer, perfect):
    rng = np.random.default_rng(0)
    noisy = changed(
        perfect, lambda row: {"vectors_after": rng.normal(row["vectors_after"], 0.3)}, "t"
    )
    turned = [{k: v if k == "pair_id" else v[::-1] for k, v in row.items()} for row in noisy[::-1]]
    again = ec.Scorer(built, probe_c="auto", limits=IDS_ONLY).fit(turned).score(turned)
    assert again["suites"] == scorer.score(noisy)["suites"]
    assert 0 < again.flat()["atomic_id/sgia"] < 1


@pytest.mark.floors
def test_limits_are_recorded_and_core_rows_stay_out_of_their_parent(built):
    limits = IDS_ONLY | {"train": 50, "test_id": 10, "cogent_ood_core": None}
    result = ec.run(ec.baseline("ground-truth"), built, limits=limits, probe="mlp")
    assert result["limits"] == limits and result["split_sizes"]["train"] == 50
    assert "cogent_ood" not in result.suites and "cogent_ood_core" in result.suites
    with pytest.raises(ec.InputError, match="cannot limit 'test'"):
        ec.Scorer(built, limits={"test": 3})


@pytest.mark.floors
def test_a_fitted_scorer_can_be_kept(built, tiny, scorer, perfect, tmp_path):
    scorer.save(path := tmp_path / "probes.safetensors")
    scorer.save(path)
    assert ec.Scorer.load(path, built).score(perfect) == scorer.score(perfect)
    with pytest.raises(ec.InputError, match="another training split"):
        ec.Scorer.load(path, tiny)
    with pytest.raises(ec.InputError, match="left alone"):
        scorer.save(tiny / "README.md")


def test_score_prints_the_result_file_alone(built, perfect, tmp_path, capsys):
    path = ec.write_submission(tmp_path / "mine.submission", perfect, data=built)
    assert editclevr("score", path, "--data", built, "--probe-c", "auto", "--json") == 0
    result = json.loads(capsys.readouterr().out)
    wilson = {"mean": 1, "ci_low": pytest.approx(0.9259, abs=1e-4), "ci_high": 1, "n": 48}
    assert result["suites"]["atomic_id"]["sgia"] == wilson
    assert result["suites"]["no_edit"]["fg_ari"]["mean"] > 0.8
    assert (result["model"], result["format_version"], result["tied_by"]) == ("mine", 2, "digest")

"""How encoders are scored on EditCLEVR-Plus and EditCLEVR-Tex."""

import numpy as np
import pytest
from datasets import load_dataset
from support import FRAMES, one_hot, stored_rows

import editclevr_hf as ec

PLUS, TEX = ec.Spec.load("editclevr_plus"), ec.Spec.load("editclevr_tex")


@pytest.fixture(scope="module")
def truth(plus_and_tex):
    return ec.run(ec.baseline("ground-truth"), plus_and_tex, probe_c=1e4)


def test_the_controls_score_one_and_zero_on_every_suite(plus_and_tex, truth):
    constant = ec.run(ec.baseline("constant"), plus_and_tex)
    for suite in (*PLUS.suites, *TEX.suites, "atomic_id", "no_edit"):
        assert (truth.flat()[f"{suite}/sgia_all"], constant.flat()[f"{suite}/sgia_all"]) == (1, 0)
    unchanged = {suite for suite, figures in constant.suites.items() if "invariance" in figures}
    assert unchanged == {"no_edit", "tex_no_edit", "move", "add_remove", "viewpoint"}
    assert all(constant.flat()[f"{suite}/invariance"] == 1 for suite in unchanged)
    assert "tex_id to tex_cood" in truth["gaps"] and "tex_id_train" in truth["further_probes"]
    by = truth["breakdowns"]
    assert set(by["multi_edit"]["num_edits"]) == {"2", "3"} and by["move"]["distance"]
    assert by["viewpoint"]["angle"] and set(by["add_remove"]["edit_factor"]) == {"add", "remove"}


def submission(folder, vectors, splits):
    return [
        {
            "pair_id": row["pair_id"],
            **{f"vectors_{f}": vectors(row[f"objects_{f}"]) for f in FRAMES},
        }
        for split in ("train", *splits)
        for row in stored_rows(folder, split)
    ]


def test_knowing_the_values_and_not_whose_they_are_fails_a_swap(plus_and_tex):
    def bag(objects):
        return np.tile(one_hot(objects).mean(axis=0), (len(objects), 1))

    rows = submission(plus_and_tex, bag, ["swap"])
    scores = ec.Scorer(plus_and_tex, probe_c=1e4).fit(rows).score(rows).flat()
    assert scores["swap/delta_sgia"] == scores["swap/tfa"] == scores["swap/sgia_all"] == 0


def test_the_position_probe_reads_places_and_is_saved(plus_and_tex, truth, tmp_path):
    def placed(objects):
        places = np.array([thing["position"][:2] for thing in objects])
        return np.hstack([one_hot(objects), 0.02 * places])

    rows = submission(plus_and_tex, placed, ["move"])
    ec.Scorer(plus_and_tex, probe_c=1e6).fit(rows).save(tmp_path / "scorer")
    scores = ec.Scorer.load(tmp_path / "scorer", plus_and_tex).score(rows).flat()
    assert scores["move/position_error"] < 0.01 and scores["move/relation_accuracy"] == 1
    assert truth.flat()["move/position_error"] > 1 and truth.flat()["move/relation_accuracy"] == 0


@pytest.mark.floors
def test_the_metric_follows_objects_that_come_and_go(plus_and_tex):
    rows, metric = load_dataset(str(plus_and_tex), "add_remove", split="test"), ec.load_metric()
    for batch in (rows, ec.collate(list(rows)), rows.to_pandas()):
        assert metric.compute(predictions=batch, references=batch)["add_remove/sgia"] == 1
    row = next(row for row in rows if row["edits"][0]["kind"] == "add")
    vectors = {f"vectors_{frame}": one_hot(row[f"objects_{frame}"]) for frame in FRAMES}
    assert metric.compute(predictions=[vectors], references=[row])["ned"] == 0

    def with_a_misread(wanted):
        after = [dict(thing) for thing in row["objects_after"]]
        thing = next(
            thing for thing in after if (thing["id"] == row["edits"][0]["object"]) == wanted
        )
        thing["material"] = 1 - thing["material"]
        scores = metric.compute(predictions=[row | {"objects_after": after}], references=[row])
        return [scores[name] for name in ("sgia", "delta_sgia", "tfa", "uop", "invariance")]

    assert with_a_misread(True) == [0, 0, 0, 1, 1] and with_a_misread(False) == [0, 0, 1, 0, 0]


def test_an_added_object_must_be_found(plus_and_tex):
    rows = []
    for stored in (*stored_rows(plus_and_tex, "train"), *stored_rows(plus_and_tex, "add_remove")):
        row = {"pair_id": stored["pair_id"]}
        rows.append(row)
        known = {thing["id"] for thing in stored["objects_before"]}
        for frame in FRAMES:
            seen = [i for i, thing in enumerate(stored[f"objects_{frame}"]) if thing["id"] in known]
            row[f"vectors_{frame}"] = one_hot(stored[f"objects_{frame}"])[seen]
            row[f"masks_{frame}"] = stored[f"mask_{frame}"] == np.add(seen, 1)[:, None, None]
    result = ec.Scorer(plus_and_tex, probe_c=1e4).fit(rows).score(rows)
    outcomes = {(row["edit_factor"], row["sgia_all"], row["cause"]) for row in result.rows}
    assert outcomes == {("add", 0, "not found"), ("remove", 1, None)}


def test_limits_take_benchmarks_and_suites_and_reports_show_every_suite(
    plus_and_tex, truth, tmp_path
):
    limits = {"editclevr": 0, "editclevr_plus": 0, "train": 12, "tex_id": 2, "swap": 3}
    sizes = ec.run(ec.baseline("pixels"), plus_and_tex, limits=limits)["split_sizes"]
    assert [sizes[s] for s in ("train", "tex_id_train", "tex_id_test", "swap", "move")] == [
        12,
        12,
        2,
        3,
        0,
    ]
    for path in ec.report(truth, tmp_path)[:2]:
        assert all(suite in path.read_text("utf-8") for suite in (*PLUS.suites, *TEX.suites))


def test_pairs_in_memory_score_as_their_folder_does(plus_and_tex, truth):
    splits = dict(load_dataset(str(plus_and_tex), "tex_id"))
    splits["cood"] = load_dataset(str(plus_and_tex), "tex_cood", split="test")
    result = ec.run(ec.baseline("ground-truth"), splits, probe_c=1e4)
    assert result["gaps"] == {"tex_id to tex_cood": truth["gaps"]["tex_id to tex_cood"]}

"""What every kind of edit must do, whether it is built in or registered from outside."""

import pickle
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from conformance.pair_benchmarks import Knower, registered
from datasets import load_dataset
from support import EDITCLEVR, FRAMES, ROOT, python, stored_rows
from toys import toy_edit

import editclevr_hf as ec
from editclevr_hf.builder.validate import dataset
from editclevr_hf.builder.validate.pair_rules import check_row
from editclevr_hf.edits.graded import in_figures
from editclevr_hf.edits.registry import BUILT_IN_KINDS, EDIT_KINDS
from editclevr_hf.hub.download import open_source
from editclevr_hf.specs.pairs import plan_pair

# Each kind has a split of its own. A spec names an edit of an attribute by its factor.
KINDS = [*BUILT_IN_KINDS, "dim"]
SPLITS = {kind: f"only_{kind}" for kind in KINDS}
EDITS = {kind: kind for kind in KINDS} | {"attribute": "color"}
ROWS = 3

every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(scope="module", autouse=True)
def toy():
    with registered(toy_edit):
        yield


@pytest.fixture(scope="module")
def spec(toy):
    splits = {SPLITS[kind]: {"size": ROWS, "edits": EDITS[kind]} for kind in KINDS}
    return ec.Spec(name="kinds", resolution=(96, 72), splits={"train": {"size": 24}, **splits})


@pytest.fixture(scope="module")
def folder(spec, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edits")
    ec.build(folder, spec=spec, workers=1)
    return folder


@pytest.fixture(scope="module")
def encoded(folder):
    return ec.run(ec.baseline("ground-truth"), folder, probe_c=1e4)


@pytest.fixture(scope="module")
def knower(folder):
    return Knower(folder)


@pytest.fixture(scope="module")
def asked(folder, knower):
    return ec.ask(knower, folder, "changes", name="knower")


def main_metric(kind):
    return "which_object" if EDIT_KINDS[kind].unit else "sgia_all"


def rows_of(folder, kind):
    return load_dataset(str(folder), split=SPLITS[kind])


@pytest.mark.slow
def test_the_build_is_sound_in_validates_pool_and_is_shown(folder, monkeypatch):
    monkeypatch.setattr(dataset, "_ROWS_WORTH_A_POOL", 0)
    assert ec.validate(folder) == []
    assert ec.show(folder).height > len(KINDS) * 72


@every_kind
def test_a_row_records_its_edits_and_gives_its_pair_again(spec, folder, kind):
    for index, row in enumerate(rows_of(folder, kind)):
        planned = plan_pair(spec, SPLITS[kind], index, noise="shared", noop_jitter=True)
        restored = ec.pair_from_row(row)
        assert row["edits"] == [asdict(record) for record in planned.records()]
        assert all(type(edit["amount"]) is float and edit["amount"] >= 0 for edit in row["edits"])
        assert restored.edits == planned.edits
        assert restored.after.studio == planned.after.studio
        assert not np.array_equal(row["image_before"], row["image_after"])


@every_kind
def test_render_pairs_makes_the_same_row_of_a_restored_pair(spec, folder, kind):
    row = rows_of(folder, kind)[0]
    [again] = ec.render_pairs([ec.pair_from_row(row)], spec)
    for column in ("edits", "objects_after", "image_after"):
        assert again[column] == row[column]


@every_kind
def test_a_row_is_refused_in_the_split_of_any_other_kind(spec, folder, kind):
    row, splits = stored_rows(folder, SPLITS[kind])[0], open_source(folder).manifest.splits
    for other in set(KINDS) - {kind}:
        settings = splits[SPLITS[other]].settings
        rules = {rule for rule, _ in check_row(spec, SPLITS[other], row, settings)}
        assert rules & {"edits", "object id"}, other


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "none"])
def test_a_wrong_amount_is_found(spec, folder, kind):
    row = stored_rows(folder, SPLITS[kind])[0]
    row["edits"][0]["amount"] += 90
    settings = open_source(folder).manifest.splits[SPLITS[kind]].settings
    assert {rule for rule, _ in check_row(spec, SPLITS[kind], row, settings)} & {
        "derived column",
        kind,
    }


@every_kind
def test_it_is_put_into_words(folder, kind):
    for row in ec.with_text(rows_of(folder, kind)):
        assert row["instruction"][0].isupper() and row["change_caption"].endswith(".")
        assert "{" not in row["instruction"] + row["change_caption"]
        for edit in row["edits"]:
            # Words give a shrinking in per cent of the size before, and the amount does not.
            shrinks = kind == "scale" and float(edit["new_value"]) < float(edit["old_value"])
            if edit["amount"] and kind != "move" and not shrinks:
                assert in_figures(edit["amount"]) in row["instruction"]


@every_kind
def test_a_perfect_encoder_scores_one_and_is_broken_down_by_its_tags(encoded, kind):
    assert encoded.suites[SPLITS[kind]][main_metric(kind)]["mean"] == 1
    rows = [row for row in encoded.rows if row["pair_id"].startswith(SPLITS[kind])]
    assert len(rows) == ROWS
    for tag in EDIT_KINDS[kind].tag_titles:
        assert encoded["breakdowns"][SPLITS[kind]][tag]


@every_kind
def test_the_metric_takes_its_batches(folder, kind):
    batch = ec.collate(list(rows_of(folder, kind)))
    assert all(batch[f"objects_{frame}"]["shape"].shape == (ROWS, 12) for frame in FRAMES)
    predictions = batch
    if EDIT_KINDS[kind].unit:  # no label changes, so only a distance can tell the object
        predictions = {"change": np.eye(12)[batch["edited_object"].numpy()]}
    scores = ec.load_metric().compute(predictions=predictions, references=batch)
    assert scores[main_metric(kind)] == 1


@every_kind
def test_its_claim_is_read_as_a_right_reply(asked, knower, kind):
    figures = {name: figure["mean"] for name, figure in asked.suites[SPLITS[kind]].items()}
    if kind in ("none", "viewpoint"):
        assert figures["false_alarm"] == 0
    else:
        assert figures["change_exact"] == 1
    assert any(EDIT_KINDS[kind].prompt_line in prompt for prompt in knower.prompts)


@pytest.mark.slow
def test_tables_and_reports_show_every_kind(encoded, asked, tmp_path):
    for name, result in [("encoded", encoded), ("asked", asked)]:
        pages = [path.read_text("utf-8") for path in ec.report(result, tmp_path / name)[:2]]
        for text in (ec.table([result], "csv"), *pages):
            assert all(split in text for split in SPLITS.values())
        assert any("per cent darker" in page for page in pages)


def test_a_split_sets_the_amount(spec):
    faint = spec.changed(splits={"faint": {"size": 1, "edits": "dim", "amount": [1, 4]}})
    amounts = [plan_pair(faint, "faint", index).edits[0].percent for index in range(40)]
    assert min(amounts) >= 1 and max(amounts) <= 4 and 1.6 < np.median(amounts) < 2.4
    other = faint.changed(splits={"faint": {"size": 1, "edits": "dim", "amount": [1, 5]}})
    assert faint.digest_of("faint") != other.digest_of("faint")
    with pytest.raises(ec.InputError, match="none of these edits is drawn by an amount"):
        EDITCLEVR.changed(splits={"train": {"size": 1, "amount": [1, 4]}})


def test_a_pickled_spec_brings_its_kinds_to_another_process(spec, tmp_path):
    (tmp_path / "spec").write_bytes(pickle.dumps(spec))
    program = (
        "import pickle, sys; sys.path.append(sys.argv[1]);"
        "print(pickle.load(open('spec', 'rb')).kind_of('dim').name)"
    )
    assert python("-c", program, ROOT / "tests", cwd=tmp_path) == "dim\n"


def test_a_folder_of_an_unregistered_kind_says_how_to_open_it(folder, tmp_path):
    manifest = shutil.copytree(folder, tmp_path / "copy") / "editclevr.json"
    manifest.write_text(manifest.read_text().replace('"dim"', '"blur"'))
    with pytest.raises(ec.InputError, match=r"unknown edit 'blur'.*register_edit"):
        ec.validate(manifest.parent)

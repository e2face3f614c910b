"""The real clients against a stand-in on loopback. Nothing here reaches the Hub."""

import hashlib
import json
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml
from hub_stand_in import HANG_UP, NO_ANSWER, TOKEN, Hub, Repository
from huggingface_hub import DatasetCard, HfApi, constants, file_download
from released.samples import RELEASED
from support import ROOT, checksums, editclevr, python

import editclevr_hf as ec
from editclevr_hf.hub import push
from editclevr_hf.hub import repo as hub_repo
from editclevr_hf.hub.download import open_source
from editclevr_hf.hub.leaderboards import RANKING_METRICS
from editclevr_hf.hub.repo import RETRY_SECONDS
from editclevr_hf.reports.leaderboard import eval_results
from editclevr_hf.results.registry import built_in_tasks
from editclevr_hf.specs.spec import built_in

REPO, PLACE = "owner/editclevr", "datasets/owner/editclevr"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = Hub()
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    for name, value in {"ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path / "hub")}.items():
        monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv(f"HF_{name.removeprefix('HF_')}", value)
    for module in (constants, file_download):  # older clients keep a copy there
        monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no token"))
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setattr(hub_repo, "RETRY_SECONDS", (0, 0))
    yield server
    server.shutdown()
    server.server_close()


def regenerate(folder, *splits):
    ec.build(folder, scale=0.002, splits=splits, seed=2)  # it has an OOD-core row


def listed_files(files):
    configs = DatasetCard(files["README.md"].decode()).data.configs
    return {path for config in configs for split in config["data_files"] for path in split["path"]}


READER = """
import json, datasets, evaluate
datasets.config.USE_PARQUET_EXPORT = False  # which would ask another host
def load(config, **options):
    return datasets.load_dataset("owner/editclevr", config, split="test", **options)
rows, metric = load("cogent_ood_core"), evaluate.load("owner/editclevr_sgia")
print(json.dumps({
    "core": list(rows["checksum"]),
    "streamed": [row["checksum"] for row in load("cogent_ood", streaming=True)],
    "tagged": list(load("cogent_ood", revision="v1")["checksum"]),
    "sgia": metric.compute(predictions=rows, references=rows)["sgia"],
}))
"""


def test_a_new_split_takes_the_columns_of_the_published_splits_beside_it(hub, tiny_original):
    ec.push(RELEASED / "2f3115f/shared-noise", REPO, metrics=False)
    ec.push(tiny_original, REPO, splits=["test_cogent"], metrics=False)
    assert {split.row_format for split in open_source(REPO).manifest.splits.values()} == {1}
    assert checksums(REPO, "cogent_ood_core") == checksums(tiny_original, "cogent_ood_core")
    assert ec.validate(REPO) == []
    [again] = ec.push(tiny_original, REPO, splits=["test_cogent"], metrics=False)
    assert not again.uploaded


@pytest.mark.slow
def test_eval_yaml_lists_the_ids_of_results_and_an_edited_one_stays(hub, tiny_original):
    from inspect_ai._eval.task.hf import HFTask

    ec.push(tiny_original, REPO, splits=["test_id"], metrics=False)
    ec.push(tiny_original, REPO, metrics=False)
    files = hub.repos[PLACE].files
    listed = yaml.safe_load(files["eval.yaml"])
    tasks = {task["id"]: HFTask.model_validate(task) for task in listed["tasks"]}
    entries = yaml.safe_load(eval_results(ec.run(ec.baseline("constant"), REPO)))
    assert entries and {entry["dataset"]["task_id"] for entry in entries} <= set(tasks)
    assert tasks["cogent_ood_core_sgia_all"].config == "cogent_ood_core"
    assert listed["evaluation_framework"] == "inspect-ai"

    edited = files["eval.yaml"].replace(b"name: EditCLEVR", b"name: Ours")
    HfApi().upload_file(
        path_or_fileobj=edited, path_in_repo="eval.yaml", repo_id=REPO, repo_type="dataset"
    )
    [again] = ec.push(tiny_original, REPO, metrics=False)
    assert not again.uploaded and hub.repos[PLACE].files["eval.yaml"] == edited


def test_every_built_in_task_has_a_leaderboard():
    ranked = {
        (built_in(task.benchmark).row_kind, task.ranked_by) for task in built_in_tasks().values()
    }
    assert ranked <= {(kind, name) for kind, names in RANKING_METRICS.items() for name in names}


@pytest.mark.slow
def test_stock_clients_read_a_release_and_then_a_replaced_split(hub, tiny, tmp_path):
    def expected():
        core, rows = checksums(tiny, "cogent_ood_core"), checksums(tiny, "test_cogent")
        return {"core": core, "streamed": rows, "tagged": first, "sgia": 1}

    first = checksums(tiny, "test_cogent")
    python(ROOT / "builder/release.py", tiny, REPO, "v1", "--scale", 0.002)
    assert json.loads(python("-c", READER, cwd=tmp_path)) == expected()

    kept = checksums(tiny, "val")
    regenerate(tiny, "test_cogent", "val")
    assert editclevr("push", tiny, REPO, "--split", "test_cogent") == 0
    assert json.loads(python("-c", READER, cwd=tmp_path)) == expected()
    assert checksums(REPO, "val") == kept and checksums(REPO, "test_cogent") != first


@pytest.mark.slow
def test_commands_take_a_hub_id_and_revision(hub, tiny, tmp_path, capsys):
    commit = ec.push(tiny, REPO, tag="v1", private=True)[0].commit
    assert all(repo.private for repo in hub.repos.values())
    submission = ec.encode(ec.baseline("pixels"), tiny, tmp_path / "mine")
    regenerate(tiny, "test_id")
    ec.push(tiny, REPO)
    assert ec.score(submission, REPO, revision="v1")["dataset_revision"] == commit
    assert editclevr("validate", REPO, "--revision", "v1") == 0
    assert editclevr("show", REPO, "--revision", "v1", "-o", tmp_path / "sheet.png") == 0
    assert editclevr("run", "constant", "--data", REPO, "-o", tmp_path / "result.json") == 0
    assert editclevr("score", submission, "--data", REPO) == 1
    assert editclevr("validate", REPO, "--revision", "v9") == 1
    assert "no such revision" in capsys.readouterr().err


@pytest.mark.floors
@pytest.mark.slow
def test_only_changes_are_sent_and_a_dry_run_sends_nothing(hub, tiny):
    planned = ec.push(tiny, REPO, dry_run=True)
    assert not hub.repos
    assert [one.uploaded for one in ec.push(tiny, REPO)] == [one.uploaded for one in planned]
    assert all("up to date" in str(one) for one in ec.push(tiny, REPO))
    regenerate(tiny, "val")
    changes = ec.push(tiny, REPO)[0]
    touched = {path.split("/")[1] for path in changes.uploaded + changes.deleted if "/" in path}
    assert touched == {"val", "previews"}


@pytest.mark.slow
def test_no_commit_shows_a_mixture_however_many_there_are(hub, tiny, monkeypatch):
    monkeypatch.setattr(push, "FILES_PER_COMMIT", 3)
    ec.push(tiny, REPO)
    repo = hub.repos[PLACE]
    assert all(b"in progress" in files["README.md"] for files in list(repo.commits.values())[1:-1])
    start, old = len(repo.commits), listed_files(repo.files)
    regenerate(tiny, "val", "test_id", "test_cogent")
    ec.push(tiny, REPO)
    history = list(repo.commits.values())[start:]
    assert len(history) > 3 and listed_files(repo.files) != old
    for files in history:
        assert listed_files(files) in (old, listed_files(repo.files))
        assert listed_files(files) <= set(files)


@pytest.mark.slow
def test_configs_that_exist_only_on_the_hub_stay(hub, tiny):
    ec.push(tiny, REPO)
    repo = hub.repos[PLACE]
    card = DatasetCard(repo.files["README.md"].decode())
    card.data.configs.append(
        {"config_name": "mine", "data_files": [{"split": "a", "path": ["a.csv"]}]}
    )
    repo.commit(repo.files | {"README.md": str(card).encode(), "a.csv": b"a\n1\n"})
    regenerate(tiny, "val")
    ec.push(tiny, REPO, splits=["val"])
    assert "a.csv" in listed_files(repo.files) and "a.csv" in repo.files


@pytest.mark.slow
def test_a_strangers_dataset_a_taken_tag_and_broken_data_are_refused(hub, tiny):
    hub.repos["datasets/owner/other"] = Repository()
    hub.repos["datasets/owner/other"].commit({"train.csv": b"a\n1\n"})
    with pytest.raises(ec.InputError, match="did not publish"):
        ec.push(tiny, "owner/other")
    ec.push(tiny, REPO, tag="v1")
    before = hub.repos[PLACE].files
    regenerate(tiny, "val")
    with pytest.raises(ec.InputError, match="already has a tag v1"):
        ec.push(tiny, REPO, tag="v1")
    next(tiny.glob("data/val/*.parquet")).write_bytes(b"cut short")
    with pytest.raises(ec.InputError, match="nothing was pushed"):
        ec.push(tiny, REPO)
    assert hub.repos[PLACE].files is before


def test_without_a_token_the_message_says_how_to_get_one(hub, tiny, monkeypatch, capsys):
    monkeypatch.delenv("HF_TOKEN")
    assert editclevr("push", tiny, REPO) == 1
    assert "hf auth login" in capsys.readouterr().err and not hub.repos


@pytest.mark.parametrize(
    ("where", "fault", "message"),
    [
        ("/preupload/", 403, "no permission for this. The Hub says: refused a request"),
        ("/commit/", 400, "the Hub answered 400"),
        ("/commit/", 429, "limiting requests"),
        ("/commit/", 503, "had an error (503)"),
        ("/commit/", HANG_UP, "connection failed"),
        ("/commit/", "another's commit", "someone else committed"),
        ("/lfs/", HANG_UP, "connection failed"),
    ],
)
@pytest.mark.slow
def test_a_fault_leaves_the_data_whole_and_a_rerun_completes(
    hub, tiny, monkeypatch, capsys, caplog, where, fault, message
):
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
    ec.push(tiny, REPO, metrics=False)
    repo, old = hub.repos[PLACE], checksums(tiny, "val")
    regenerate(tiny, "val")

    def strike(method, path):
        if where not in path or path.endswith("batch"):
            return None
        return repo.commit(repo.files | {"NOTES": b""}) if fault == "another's commit" else fault

    hub.fault = strike
    assert editclevr("push", tiny, REPO) == 1
    printed = "".join(capsys.readouterr()) + caplog.text
    assert message in printed and TOKEN not in printed
    assert checksums(REPO, "val") == old
    hub.fault = lambda method, path: None
    assert editclevr("push", tiny, REPO) == 0
    assert checksums(REPO, "val") == checksums(tiny, "val")


@pytest.mark.floors
def test_passing_faults_are_ridden_out(hub, tiny):
    faults = [429, 502]
    hub.fault = lambda method, path: faults.pop() if "/commit/" in path and faults else None
    ec.push(tiny, REPO)
    assert not faults and checksums(REPO, "train") == checksums(tiny, "train")


@pytest.mark.parametrize(
    "headers", [{}, {"Retry-After": 300}, {"RateLimit": '"api";r=0;t=300'}], ids=str
)
@pytest.mark.slow
def test_a_rate_limit_of_five_minutes_is_waited_out(hub, tiny, monkeypatch, headers):
    pauses = []
    monkeypatch.setattr(hub_repo, "RETRY_SECONDS", RETRY_SECONDS)
    monkeypatch.setattr(hub_repo, "time", SimpleNamespace(sleep=pauses.append))
    hub.fault = lambda _, path: (
        (429, dict(headers)) if "/commit/" in path and sum(pauses) < 300 else None
    )
    ec.push(tiny, REPO, metrics=False)
    assert pauses == ([300] if headers else list(RETRY_SECONDS))
    assert checksums(REPO, "val") == checksums(tiny, "val")


@pytest.mark.parametrize("where", ["/commit/", "/tag/"])
def test_what_landed_without_an_answer_is_not_sent_again(hub, tiny, where):
    asked = []
    hub.fault = lambda _, path: asked.append(path) or NO_ANSWER if where in path else None
    [changes] = ec.push(tiny, REPO, tag="v1", metrics=False)
    repo = hub.repos[PLACE]
    assert len(asked) == 1 and len(repo.commits) == 2
    assert changes.commit == repo.refs["main"] == repo.refs["v1"]


def test_xets_own_errors_are_retried_or_explained(hub, tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    monkeypatch.setenv("HF_XET_CLIENT_RETRY_MAX_ATTEMPTS", "0")
    files = [path.read_bytes() for path in tiny.glob("data/*/*")]
    hub.blobs = {hashlib.sha256(content).hexdigest(): content for content in files}
    hub.fault = lambda _, path: 403 if "/xorbs/" in path else None
    assert editclevr("push", tiny, REPO, "--no-metrics") == 1
    assert "no permission" in (said := capsys.readouterr().err) and "Trying again" not in said
    faults = [503]
    hub.fault = lambda _, path: faults.pop() if "/xorbs/" in path and faults else None
    assert editclevr("push", tiny, REPO, "--no-metrics") == 0
    assert "Trying again in 0 s: the Hub had an error (503)" in capsys.readouterr().err


def test_a_dry_run_works_offline(hub, tiny, capsys):
    hub.fault = lambda method, path: HANG_UP
    assert editclevr("push", tiny, REPO, "--dry-run") == 0
    printed = capsys.readouterr()
    assert "+ data/train/" in printed.out and "cannot be reached" in printed.err


@pytest.mark.slow
def test_replacing_a_split_changes_its_seed_alone(hub, tmp_path):
    folder = tmp_path / "mine"
    ec.build(folder, scale=0.003, splits=["val"], samples=2, noise="fresh", workers=1)
    old = open_source(folder).manifest.splits["val"]
    python(ROOT / "builder/replace_split.py", folder, REPO, "val", 7)
    new = open_source(REPO).manifest.splits["val"]
    assert (new.settings, new.rows) == (replace(old.settings, seed=7), old.rows)


def test_a_users_spec_goes_up_with_its_rows_and_never_beside_another(hub, tiny, tmp_path):
    spec = ec.Spec(resolution=(64, 64), splits={"train": {"size": 2}})
    ec.build(tmp_path / "own", spec=spec, workers=1)
    ec.push(tmp_path / "own", REPO)
    assert open_source(REPO).spec_of("train") == spec and ec.validate(REPO) == []
    with pytest.raises(ec.InputError, match="has train from another spec"):
        ec.push(tiny, REPO, splits=["val"])


@pytest.mark.parametrize(("benchmark", "split"), [("editclevr", "val"), ("editclevr_plus", "swap")])
@pytest.mark.slow
def test_a_split_never_goes_up_beside_another_noise(hub, tiny, tmp_path, benchmark, split):
    ec.push(tiny, REPO, splits=["train"], metrics=False)
    fresh = tmp_path / "fresh"
    ec.build(fresh, benchmark=benchmark, splits=[split], scale=0.0001, noise="fresh", workers=1)
    with pytest.raises(ec.InputError, match="has train from the fast engine with shared noise"):
        ec.push(fresh, REPO, splits=[split], metrics=False)
    assert list(open_source(REPO).manifest.splits) == ["train"]

    ec.build(fresh, splits=["train"], scale=0.0001, workers=1)
    ec.push(fresh, REPO, metrics=False)
    assert {stored.settings.noise for stored in open_source(REPO).manifest.splits.values()} == {
        "fresh"
    }


def test_clevrtex_goes_up_with_its_own_metric(hub, textured):
    ec.push(textured, REPO, splits=["clevrtex_cood"])
    assert "clevrtex_vqa.py" in hub.repos["spaces/owner/clevrtex_vqa"].files
    assert checksums(REPO, "clevrtex_cood_test") == checksums(textured, "clevrtex_cood_test")


@pytest.mark.slow
def test_own_questions_go_up_with_their_leaderboard(hub, tmp_path):
    spec = ec.Spec(questions=4, resolution=(96, 72), splits={"lock": {"size": 2}})
    ec.build(tmp_path / "mine", spec=spec, workers=1)
    ec.push(tmp_path / "mine", REPO)
    assert "spaces/owner/clevrtex_vqa" in hub.repos
    [task] = yaml.safe_load(hub.repos[PLACE].files["eval.yaml"])["tasks"]
    [entry] = yaml.safe_load(eval_results(ec.ask("chance", REPO, "vqa")))
    assert task["id"] == entry["dataset"]["task_id"] == "lock_accuracy"

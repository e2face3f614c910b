"""Shares, Ray and the endless stream all give the rows that they should."""

import itertools
import os
import threading

import psutil
import pytest
from conformance.pair_benchmarks import registered
from datasets.distributed import split_dataset_by_node
from support import ROOT, checksums, start_editclevr, wait_until
from torch.utils.data import DataLoader
from toys import toy_edit, toy_world

import editclevr_hf as ec
from editclevr_hf.builder.generate import streams
from editclevr_hf.data.schema import features_of

ORDER = {"scale": 0.008, "splits": ["train"]}


@pytest.mark.slow
def test_shares_that_overlap_in_time_and_in_rows_make_one_sound_split(built, tmp_path):
    line = "build", tmp_path, "--scale", 0.008, "--split", "train"
    builds = [start_editclevr(*line, "--workers", 1, "--shard", s) for s in ("0/2", "1/2", "1/2")]
    assert [build.wait() for build in builds] == [0, 0, 0]
    assert checksums(tmp_path, "train") == checksums(built, "train")[:80]
    assert ec.validate(tmp_path) == []


def test_one_share_alone_publishes_nothing(tmp_path):
    assert ec.build(tmp_path, **ORDER, shard=(3, 4)) == {}
    assert not (tmp_path / "README.md").exists()


def kill_one_worker(is_worker):
    """In the background. The list that is returned gets the victim."""

    def workers():
        found = []
        for child in psutil.Process().children(recursive=True):
            try:
                found += [child] if is_worker(" ".join(child.cmdline())) else []
            except psutil.NoSuchProcess:
                continue
        return found

    def kill():
        victims.append(wait_until(workers)[0])
        victims[0].kill()

    victims = []
    threading.Thread(target=kill, daemon=True).start()
    return victims


@pytest.mark.slow
def test_a_local_build_survives_a_killed_worker(built, tmp_path, capsys):
    kill_one_worker(lambda line: "LokyProcess" in line)
    ec.build(tmp_path, **ORDER | {"scale": 0.003})
    assert "worker crashed" in capsys.readouterr().err
    assert checksums(tmp_path, "train") == checksums(built, "train")[:30]


@pytest.mark.slow
def test_a_ray_build_survives_a_killed_worker_and_takes_toys(built, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps the node on loopback
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)  # for the toys
    import ray

    options = {"num_cpus": 2, "num_gpus": 0, "object_store_memory": 10**8}
    cluster = ray.init("local", _node_ip_address="127.0.0.1", include_dashboard=False, **options)
    try:
        address = cluster.address_info["address"]
        assert address.startswith("127.0.0.1:")
        victims = kill_one_worker(lambda line: line.startswith("ray::") and "perform" in line)
        ec.build(tmp_path, **ORDER, ray=address)
        with registered(toy_world), registered(toy_edit):
            toys = ec.Spec(world="sweets", splits={"train": {"size": 1, "edits": "dim"}})
            assert ec.build(tmp_path / "toys", spec=toys, ray=address) == {"train": 1}
    finally:
        ray.shutdown()
    assert victims
    assert checksums(tmp_path, "train") == checksums(built, "train")[:80]


def test_fresh_pairs_are_seeded_and_apart_from_the_benchmark(built):
    def first(seed):
        return [row["checksum"] for row in ec.fresh_pairs(seed=seed).take(3)]

    assert ec.fresh_pairs().features == features_of(ec.Spec.load("editclevr"))
    assert next(iter(ec.fresh_pairs()))["image_after"].size == (320, 240)
    assert first(0) == first(0)
    assert set(first(0)).isdisjoint([*first(1), *checksums(built, "train")])
    with pytest.raises(ec.InputError, match="unknown suite"):
        ec.fresh_pairs("train")


@pytest.mark.floors
def test_fresh_pairs_resume_without_rendering_earlier_rows(monkeypatch):
    rendered, make_row = [], streams.make_row
    rows = iter(stream := ec.fresh_pairs())
    assert len({row["pair_id"] for row in itertools.islice(rows, 9)}) == 9
    state, following = stream.state_dict(), next(rows)["checksum"]
    monkeypatch.setattr(streams, "make_row", lambda *a: rendered.append(a) or make_row(*a))
    (resumed := ec.fresh_pairs()).load_state_dict(state)
    assert (
        next(iter(resumed))["checksum"] == following and len(rendered) <= 3
    )  # older `datasets` goes back a little


# On any dataset, torch's spawned worker may abort if its loader is dropped with tensors on the way.
@pytest.mark.filterwarnings("ignore:.*_MultiProcessingDataLoaderIter.__del__")
@pytest.mark.slow
def test_spawned_workers_and_ranks_get_fresh_pairs_of_their_own():
    ids, options = [], {"num_workers": 2, "multiprocessing_context": "spawn"}
    for rank in range(2):
        stream = split_dataset_by_node(ec.fresh_pairs("hard_distractor"), rank, 2)
        loader = DataLoader(stream, batch_size=2, collate_fn=ec.collate, **options)
        ids += [name for batch in itertools.islice(loader, 4) for name in batch["pair_id"]]
    assert len(set(ids)) == 16

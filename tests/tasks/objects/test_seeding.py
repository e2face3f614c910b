"""An encoder's own randomness is the same in both frames of a pair, wherever it comes from."""

import functools
import os
import pickle
import random
import sys
from types import ModuleType

import numpy as np
import pytest
import torch
from PIL import Image
from support import editclevr, python

import editclevr_hf as ec
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.slots.encoders import SlotEncoder
from editclevr_hf.baselines.slots.models import SlotAutoencoder
from editclevr_hf.hub.download import open_source
from editclevr_hf.tasks.objects.encoding import encode_pairs
from editclevr_hf.tasks.objects.seeding import seeded_vectors
from editclevr_hf.tasks.pairs.selection import Selection

HALVES = np.repeat(np.eye(2, dtype=bool)[:, None], 3, axis=1)
RNG = np.random.default_rng(0)
utilities = ModuleType("utilities")
utilities.state = np.random.RandomState(0)


def blind(draw):
    """An encoder that returns only noise. `draw(n)` gives n random numbers."""
    return lambda images: (
        np.asarray(draw(6 * len(images))).reshape(-1, 2, 3) + 1,
        [HALVES] * len(images),
    )


class Noise(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.generator = torch.Generator().manual_seed(5)

    def forward(self, count):
        return torch.rand(count, generator=self.generator)


class Slots(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(Noise())

    def forward(self, pixels):
        return blind(self.layers)(pixels)


class Sampler:
    __slots__ = ("rng",)

    def __init__(self, rng=None):
        self.rng = rng

    def draw(self, count):
        self.rng = self.rng or random.Random(3)
        return [self.rng.gauss() for _ in range(count)]


def forked(count):
    with torch.random.fork_rng([]):
        return torch.rand(count)


ENCODERS = {
    "torch": lambda: blind(torch.randn),
    "numpy": lambda: blind(np.random.randn),
    "random": lambda: blind(lambda n: [random.random() for _ in range(n)]),
    "a submodule's": Slots,
    "a wrapped module's": lambda: blind(Noise()),
    "a bound method's": lambda: blind(Sampler(random.Random(1)).draw),
    "made in the first call": lambda: blind(Sampler().draw),
    "a partial's": lambda: blind(functools.partial(torch.rand, generator=torch.Generator())),
    "a default": lambda: blind(lambda n, rng=RNG: rng.random(n)),
    "a global": lambda: blind(lambda n: RNG.normal(size=n)),
    "another module's global": lambda: blind(lambda n: utilities.state.randn(n)),
    "made in every call": lambda: blind(lambda n: np.random.default_rng().random(n)),
    "put back after drawing": lambda: blind(forked),
    "an oracle's": lambda: ec.Oracle(lambda _, masks: [torch.rand(2, 3) for _ in masks]),
}


@pytest.fixture(scope="module")
def rows_of(tiny_original):
    source = open_source(tiny_original)
    pairs = list(Selection(source, {"editclevr": 0, "train": 1, "test_id": 4}).chosen.items())

    def encode(encoder, batch_size=4, seed=0, skip=0):
        return encode_pairs(encoder, source, dict(pairs[skip:]), batch_size, seed=seed)

    return encode


def vectors(rows, frame="before"):
    return np.array([row[f"vectors_{frame}"] for row in rows])


def states():
    return pickle.dumps(
        [
            *(random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()),
            *(RNG.bit_generator.state, utilities.state.get_state()),
        ]
    )


@pytest.mark.parametrize("name", ENCODERS)
def test_a_draw_depends_on_the_seed_and_the_pair_alone(rows_of, name):
    make, rows = ENCODERS[name], []
    before = states()
    for row in rows_of(make()):
        assert states() == before
        rows.append(row)
    drawn = vectors(rows)
    assert np.array_equal(drawn[1:], vectors(rows[1:], "after"))
    assert len(np.unique(drawn, axis=0)) == len(drawn)
    for batch_size in (1, 3, 16):
        assert np.array_equal(drawn, vectors(rows_of(make(), batch_size)))
    assert np.array_equal(drawn[2:], vectors(rows_of(make(), skip=2)))
    assert not (drawn == vectors(rows_of(make(), seed=1))).any()


def test_a_fixed_seed_in_every_call_gives_every_frame_one_draw(rows_of):
    drawn = vectors(rows_of(blind(lambda n: np.random.default_rng(7).random(n))))
    assert len(np.unique(drawn, axis=0)) == 1


def test_two_generators_do_not_repeat_each_other(rows_of):
    first, second = Noise(), Noise()
    assert (vectors(rows_of(blind(lambda n: first(n) - second(n)))) != 1).all()


def test_randomness_that_begins_in_a_later_batch_is_seeded(rows_of):
    calls = []

    def draw(count):
        calls.append(count)
        return np.random.rand(count) if len(calls) > 2 else np.zeros(count)

    rows = list(rows_of(blind(draw), batch_size=3))[2:]
    assert np.array_equal(vectors(rows), vectors(rows, "after")) and (vectors(rows) != 1).all()


@pytest.mark.parametrize("batch_size", [1, 4])
def test_randomness_out_of_reach_is_refused(rows_of, batch_size):
    with pytest.raises(ec.InputError, match="two different results for one image"):
        next(rows_of(blind(lambda n: list(os.urandom(n))), batch_size))


def test_generators_are_put_back_after_an_error(rows_of):
    def draw(count):
        raise KeyError(torch.rand(1), np.random.rand(), random.random(), RNG.random())

    before = states()
    with pytest.raises(KeyError):
        next(rows_of(blind(draw)))
    assert states() == before
    assert np.random.default_rng().random() != np.random.default_rng().random()
    assert np.random.bit_generator.randbits is sys.modules["secrets"].randbits


def test_a_model_that_draws_only_its_weights_keeps_whole_batches(rows_of):
    sizes, layer = [], functools.cache(lambda: torch.nn.Linear(3, 3).requires_grad_(False))

    def encoder(images):
        sizes.append(len(images))
        return [(layer()(torch.ones(2, 3)), HALVES) for _ in images]

    list(rows_of(encoder))
    assert sizes == [4, 4, 4, 1]


def test_our_slot_model_keeps_its_stored_draw(rows_of):
    model = SlotAutoencoder(side=16, channels=8, width=8).eval()
    encoder, sizes = SlotEncoder(model, Hardware.best("float32", "cpu")), []
    model.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    assert np.array_equal(vectors(rows_of(encoder)), vectors(rows_of(encoder, seed=1)))
    assert sizes == [4, 4, 4, 1] * 2


def test_a_blind_model_has_no_drift(tiny_original):
    encoder = ec.Oracle(lambda _, masks: [np.random.randn(len(planes), 8) for planes in masks])
    result = ec.run(encoder, tiny_original)
    assert result.flat()["no_edit/ned"] == pytest.approx(0, abs=1e-6)
    assert ec.run(encoder, tiny_original, batch_size=5).suites == result.suites


def test_torch_may_be_imported_inside_the_call():
    script = """
import sys
from editclevr_hf.tasks.objects.generators import call_seeded

def draw():
    import torch
    return torch.rand(3).tolist()

assert "torch" not in sys.modules
first, second = (call_seeded(draw, "key", []) for _ in range(2))
assert first == second and first[1]
import torch
untouched = torch.Generator().manual_seed(torch.initial_seed())
print(draw() == torch.rand(3, generator=untouched).tolist())
"""
    assert python("-c", script).strip() == "True"


def test_runs_with_other_seeds_keep_a_file_each_and_merge(tiny_original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in ((0, "mine"), (1, "mine"), (2, "mine-seed2")):
        line = ["run", "random", "--data", tiny_original, "--name", name, "--seed", seed]
        assert editclevr(*line) == 0
    results = sorted((tmp_path / "runs").glob("*.json"))
    assert [path.stem for path in results] == ["mine-seed0", "mine-seed1", "mine-seed2"]
    assert "3 seeds" in ec.table(results, "markdown")
    assert {path.suffix for path in (tmp_path / "runs").iterdir()} == {".json", ".submission"}


def test_the_studys_features_of_a_random_encoder_repeat():
    encoder = blind(np.random.rand)
    dark, light = (Image.new("RGB", (8, 8), color) for color in ("black", "white"))
    np.random.seed(0)
    once, twice, other = (seeded_vectors(encoder, [image]) for image in (dark, dark, light))
    assert np.array_equal(once, twice) and not np.array_equal(once, other)
    assert np.random.rand() == np.random.RandomState(0).rand()

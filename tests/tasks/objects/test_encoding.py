from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import editclevr

import editclevr_hf as ec
from editclevr_hf.tasks.objects import resuming
from editclevr_hf.tasks.objects.submissions import read_submission

HALVES = np.repeat(np.eye(2, dtype=bool)[:, None], 3, axis=1)


def halves(images):
    """The mean colours of an image's left and right."""
    colors = [np.asarray(image).reshape(240, 2, 160, 3).mean(axis=(0, 2)) / 255 for image in images]
    return [ec.Objects(vectors, HALVES) for vectors in colors]


class Halves(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = torch.nn.Dropout()

    def forward(self, pixels):
        vectors = self.dropout(pixels).unflatten(3, (2, 160)).mean(dim=(2, 4)).mT
        return vectors, torch.tensor(HALVES).expand(len(pixels), -1, -1, -1)


def vectors_in(path):
    return np.array([row["vectors_before"] for row in read_submission(path)])


@pytest.mark.parametrize("batch_size", [1, 2, 7])
@pytest.mark.slow
def test_functions_and_modules_need_no_wrapper(tiny, tmp_path, batch_size):
    module = Halves().train()
    forms = [
        halves,
        module,
        lambda images: [(one.vectors, one.masks) for one in halves(images)],
        lambda images: [vars(one) for one in halves(images)],
        lambda images: ([one.vectors for one in halves(images)], [HALVES] * len(images)),
    ]
    found = [vectors_in(ec.encode(f, tiny, tmp_path / "s", batch_size=batch_size)) for f in forms]
    assert all(one == pytest.approx(found[0], abs=1e-5) for one in found)
    assert module.dropout.training


def test_encoding_skips_idle_frames_and_resumes(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "SECONDS_PER_PART", 0)
    seen, fails_at = [], 32

    def flaky(images):
        if len(seen) == fails_at:
            raise KeyboardInterrupt
        seen.extend(images)
        return halves(images)

    with pytest.raises(KeyboardInterrupt):
        ec.encode(flaky, tiny, tmp_path / "mine")
    with pytest.raises(ec.InputError, match="unfinished work of another model"):
        ec.encode(halves, tiny, tmp_path / "mine")
    fails_at = None
    resumed = vectors_in(ec.encode(flaky, tiny, tmp_path / "mine"))
    # Each call encodes its first batch twice, and one stored frame is encoded again as a check.
    assert len(seen) == 22 + 2 * 18 + 2 * 16 + 2
    assert not (tmp_path / "mine.parts").exists()
    assert np.array_equal(resumed, vectors_in(ec.encode(halves, tiny, tmp_path / "whole")))


def interrupt(encoder, data, path, calls=3):
    """Leave unfinished work at `path`, and return the function that left it."""

    def wrapper(images):
        left.pop()
        return encoder(images)

    left = [None] * calls
    with pytest.raises(IndexError):
        ec.encode(wrapper, data, path, batch_size=4)
    left += [None] * 1000
    return wrapper


@pytest.mark.parametrize("changed", ["vectors", "masks"])
def test_a_function_whose_weights_changed_cannot_resume(tiny, tmp_path, monkeypatch, changed):
    monkeypatch.setattr(resuming, "SECONDS_PER_PART", 0)
    layer, masks = torch.nn.Linear(3, 3).requires_grad_(False), HALVES.copy()

    def wrapped(images):
        return [(layer(torch.tensor(one.vectors).float()), masks) for one in halves(images)]

    encoder = interrupt(wrapped, tiny, tmp_path / "mine")
    if changed == "vectors":
        layer.weight *= 1.01
    else:
        masks[:] = ~masks
    with pytest.raises(ec.InputError, match="now gives other vectors or masks"):
        ec.encode(encoder, tiny, tmp_path / "mine")
    assert not (tmp_path / "mine").exists() and any((tmp_path / "mine.parts").iterdir())


def test_a_random_function_resumes_with_its_seed_only(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(resuming, "SECONDS_PER_PART", 0)
    rng = np.random.default_rng(0)

    def noisy(images):
        return [(rng.random((2, 3)), HALVES) for _ in images]

    encoder = interrupt(noisy, tiny, tmp_path / "mine", calls=20)
    with pytest.raises(ec.InputError, match="unfinished work of another seed, 0"):
        ec.encode(encoder, tiny, tmp_path / "mine", seed=1)
    resumed = vectors_in(ec.encode(encoder, tiny, tmp_path / "mine"))
    assert "Resuming: 12 of 40" in capsys.readouterr().err
    assert np.array_equal(resumed, vectors_in(ec.encode(encoder, tiny, tmp_path / "whole")))


def test_a_damaged_part_is_encoded_again(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "SECONDS_PER_PART", 0)
    encoder = interrupt(halves, tiny, tmp_path / "mine")
    (tmp_path / "mine.parts/part-000001.parquet").write_bytes(b"cut short")
    resumed, whole = (ec.encode(encoder, tiny, tmp_path / name) for name in ("mine", "whole"))
    assert ec.score(resumed, tiny)["suites"] == ec.score(whole, tiny)["suites"]


def test_two_encoders_at_once_never_share_a_submission(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming, "SECONDS_PER_PART", 0)

    def encode(value):
        def constant(images):
            return [(np.full((2, 3), value), HALVES) for _ in images]

        ec.encode(constant, tiny, tmp_path / "one.submission", batch_size=2)

    with ThreadPoolExecutor() as threads:
        list(threads.map(encode, (1.0, 2.0)))
    found = [np.unique(vectors_in(path)).tolist() for path in tmp_path.rglob("*.submission")]
    assert sorted(found) == [[1], [2]]


def test_numpy_numbers_serve_as_limits_and_nan_as_a_detail(tiny, tmp_path):
    def encoder(images):
        return halves(images)

    encoder.details = {"loss": float("nan"), "step": np.int64(3)}
    result = ec.run(encoder, tiny, limits={"train": np.int64(8)}, batch_size=np.int64(4))
    result.save(tmp_path / "result.json")
    assert ec.Result.load(tmp_path / "result.json") == result
    assert result["limits"] == {"train": 8} and result["details"]["step"] == 3


def test_an_encoder_without_masks_is_told_of_the_oracle(tiny):
    with pytest.raises(ec.InputError, match=r"editclevr_hf\.Oracle"):
        ec.run(lambda images: np.ones((len(images), 4, 8)), tiny)


def test_run_takes_a_users_module(tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert editclevr("run", "test_encoding:Halves", "--data", tiny, "--name", "two halves") == 0
    assert "FG-ARI" in capsys.readouterr().out
    assert ec.Result.load("runs/two_halves.json")["model"] == "two halves"
    for name, cause in [("no.such:thing", "cannot load"), ("dinov3", "unknown model")]:
        assert editclevr("run", name, "--data", tiny) == 1
        assert cause in capsys.readouterr().err
    assert editclevr("run", "test_encoding:Halves", "--data", tiny, "--checkpoint", "mine") == 1
    assert "would not be given --checkpoint" in capsys.readouterr().err

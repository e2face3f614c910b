import numpy as np
import pytest
import torch
from support import editclevr

import editclevr_hf as ec
from editclevr_hf.scoring import encoding
from editclevr_hf.scoring.submissions import read_submission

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
    monkeypatch.setattr(encoding, "_SECONDS_PER_PART", 0)
    seen, fails_at = [], 16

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
    assert len(seen) == 22 + 2 * 18 and not (tmp_path / "mine.parts").exists()
    assert np.array_equal(resumed, vectors_in(ec.encode(halves, tiny, tmp_path / "whole")))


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

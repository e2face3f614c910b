"""Objects from k-means on a backbone's tokens."""

import numpy as np
import pytest
from PIL import Image

import editclevr_hf as ec


def test_a_coloured_square_gets_a_cluster_whose_vector_is_its_tokens_mean(tiny_vit):
    pixels = np.full((240, 320, 3), (0, 0, 255), np.uint8)
    pixels[60:120, 200:280] = 255, 0, 0  # rows 2 and 3, and columns 5 and 6, of 8 x 8 patches
    square = np.zeros((8, 8))
    square[2:4, 5:7] = 1
    image = Image.fromarray(pixels)
    [found] = ec.baseline(f"kmeans:{tiny_vit}", layer=1, clusters=2)([image])
    assert (found.masks.sum(axis=0) == 1).all()
    [index] = [i for i, mask in enumerate(found.masks) if np.array_equal(mask, square)]
    [pooled] = ec.baseline(tiny_vit, layer=1)([image], [square[None]])
    assert found.vectors[index] == pytest.approx(pooled[0].numpy(), abs=1e-5)


def test_it_is_scored_as_a_model_that_finds_its_own_objects(tiny_original, tiny_vit):
    limits = {"editclevr": 0, "train": 8, "test_id": 3}
    result = ec.run(ec.baseline(f"kmeans:{tiny_vit}"), tiny_original, limits=limits)
    assert result["masks"] == "predicted"
    assert (result["details"]["clusters"], result["details"]["layer"]) == (24, 1)


def test_several_layers_are_refused(tiny_vit):
    with pytest.raises(ec.InputError, match="one layer a run"):
        ec.baseline(f"kmeans:{tiny_vit}", layer=[0, 1])

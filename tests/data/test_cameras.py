"""A row's matrices put its objects on their masks, and its depth on their surfaces."""

import numpy as np
import pytest
from datasets import load_dataset
from released.samples import RELEASED

import editclevr_hf as ec


@pytest.fixture(scope="module")
def spheres():
    """Pairs with a jittered and an orbited camera, in a frame that is not 4:3."""
    splits = {"still": {"size": 1, "edits": "none"}, "orbit": {"size": 1, "edits": "viewpoint"}}
    keys = {"resolution": (200, 111), "objects": 3, "factors": {"shape": "sphere"}}
    spec = ec.Spec(passes=["depth"], splits=splits, **keys)
    return [next(iter(ec.fresh_pairs(suite, spec=spec))) for suite in splits]


def projected(camera, position):
    x, y, z = camera.intrinsics @ (camera.extrinsics @ [*position, 1])[:3]
    return x / z, y / z


@pytest.mark.parametrize("frame", ["before", "after"])
def test_depth_lies_on_the_spheres_and_the_floor(spheres, frame):
    for row in spheres:
        assert row["camera_before"] != row["camera_after"]
        intrinsics, pose = ec.camera_matrices(row, frame)
        depth, mask = np.array(row[f"depth_{frame}"]) / 1000, np.array(row[f"mask_{frame}"])
        y, x = np.indices(depth.shape)
        rays = np.stack([x, y, np.ones_like(x)], axis=-1) @ np.linalg.inv(intrinsics).T
        points = (rays * depth[..., None]) @ pose[:3, :3].T + pose[:3, 3]
        floor = (mask == 0) & (np.hypot(points[..., 0], points[..., 1]) < 4)
        assert np.abs(points[floor, 2]).max() < 0.002  # half a pixel off would give 0.02
        for label, thing in enumerate(row[f"objects_{frame}"], start=1):
            radii = np.linalg.norm(points[mask == label] - thing["position"], axis=1)
            assert np.abs(radii - thing["position"][2]).max() < 0.005


@pytest.mark.parametrize(
    ("folder", "config", "frame"),
    [("shared-noise", "default", "after"), ("clevrtex", "clevrtex_cood", None)],
)
def test_the_objects_of_stored_rows_project_into_their_boxes(folder, config, frame):
    suffix = f"_{frame}" if frame else ""
    for rows in load_dataset(str(RELEASED / "2f3115f" / folder), config).values():
        camera = ec.camera_matrices(rows[0], frame)
        for thing in rows[0][f"objects{suffix}"]:
            left, top, right, bottom = thing["bbox"]
            x, y = projected(camera, thing["position"])
            assert thing["visibility"] < 0.9 or (left < x < right and top < y < bottom)


def test_each_sphere_projects_onto_the_middle_of_its_mask(spheres):
    row = spheres[1]
    camera, mask = ec.camera_matrices(row, "after"), np.array(row["mask_after"])
    whole = [(i, thing) for i, thing in enumerate(row["objects_after"]) if thing["visibility"] == 1]
    assert whole
    for index, thing in whole:
        y, x = np.argwhere(mask == index + 1).mean(axis=0)
        assert projected(camera, thing["position"]) == pytest.approx((x, y), abs=0.4)


def test_a_row_without_a_camera_is_refused(spheres):
    with pytest.raises(ec.InputError, match="stores no camera"):
        ec.camera_matrices(spheres[0] | {"camera_before": []})
    with pytest.raises(ec.InputError, match="frame"):
        ec.camera_matrices(spheres[0], "later")

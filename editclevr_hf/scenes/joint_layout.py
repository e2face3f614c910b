"""Lay out both frames of a pair at once, so that the layout does not tell which object changes.

`layout.py` draws a scene, and then looks for room for its one edit. So an object with room around
it is the likelier target. Here every object gets the room and the view that any edit of it would
need, whether it is edited or not.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.layout import EXTENT, MIN_GAP, LayoutError, VisibilityRule
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.scene import SceneObject
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.silhouettes import Window, silhouette, squared_tangent
from editclevr_hf.scenes.studio import Camera

# Between a place that is left and one that is newly taken. Any nearer, and two objects would
# look like one that has changed.
MIN_REPLACEMENT_DISTANCE = 1.0
MIN_MOVE_DISTANCE = 1.5  # so that a move is plain although the camera has moved too

_MAX_STARTS = 8
_MAX_REPAIRS = 80  # after one start
_MAX_PUSHES = 100
_PUSH_SHARE = 0.7  # of an overlap, by which each of the two slots moves in one push
_PUSH_MARGIN = 0.03  # pushes aim beyond the rule, since they only approach their aim
_CANDIDATE_PLACES = 60
_DECIMALS = 6  # places are rounded, since the last bit of a root differs between machines


@dataclass(frozen=True)
class Slot:
    """A place on the floor that is yet to be chosen, and what may stand there.

    `versions` has, for each frame, all that the object could be in it: none if the place is empty.
    Their positions and rotations count from the slot's own. Whichever version of each slot a frame
    shows, it obeys the rules.
    """

    versions: tuple[Sequence[SceneObject], Sequence[SceneObject]]
    radius: float  # of the footprint to leave room for, which may be larger than any version's
    rule: VisibilityRule
    moved_from: int | None = None  # the slot that its object has left

    @property
    def all_versions(self) -> list[SceneObject]:
        before, after = self.versions
        return [*before, *after]

    @property
    def reach(self) -> float:
        """Return how far the centre of a version may lie from the slot's."""
        return max(math.hypot(thing.x, thing.y) for thing in self.all_versions)


@dataclass(frozen=True)
class Pose:
    """Where a slot is, and by how many radians it is turned."""

    x: float
    y: float
    rotation: float

    def holding(self, thing: SceneObject) -> SceneObject:
        """Return one of the slot's versions, as it stands in the scene."""
        x, y, rotation = self.of(thing)
        return replace(thing, x=x, y=y, rotation=rotation)

    def of(self, thing: SceneObject) -> tuple[float, float, float]:
        """Return the x, y and rotation in the scene of one of the slot's versions."""
        return (
            round(self.x + thing.x, _DECIMALS),
            round(self.y + thing.y, _DECIMALS),
            round(self.rotation + thing.rotation, _DECIMALS),
        )


def arrange_slots(
    rng: np.random.RandomState, slots: Sequence[Slot], cameras: tuple[Camera, Camera]
) -> list[Pose]:
    """Find a pose for each slot, so that the spacing and visibility rules hold in both frames."""
    floor, views = _Floor(slots), _Views(slots, cameras)
    for _ in range(_MAX_STARTS):
        rotations = _draw_rotations(rng, slots)
        places = floor.scatter(rng)
        if places is None:
            continue
        hidden = views.hidden(_poses(places, rotations))
        for _ in range(_MAX_REPAIRS):
            if not hidden:
                return _poses(places, rotations)
            other_places = floor.with_one_elsewhere(rng, places, pick(rng, hidden))
            if other_places is None:
                continue
            then_hidden = views.hidden(_poses(other_places, rotations))
            if len(then_hidden) <= len(hidden):
                places, hidden = other_places, then_hidden
    raise LayoutError("no layout met the spacing and visibility rules")


def _draw_rotations(rng: np.random.RandomState, slots: Sequence[Slot]) -> list[float]:
    """Draw a rotation that suits every version of a slot. An object that moves does not turn."""
    rotations: list[float] = []
    for slot in slots:
        # A limited range starts later than the full turn, and so is the greater tuple.
        yaws = max(thing.body.shape.yaws for thing in slot.all_versions)
        drawn = rng.uniform(*yaws)
        rotations.append(drawn if slot.moved_from is None else rotations[slot.moved_from])
    return rotations


def _poses(places: Floats, rotations: Sequence[float]) -> list[Pose]:
    return [Pose(x, y, turn) for (x, y), turn in zip(places.tolist(), rotations, strict=True)]


class _Floor:
    """Draws places for the slots that obey the spacing rules."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        reaches = np.array([slot.reach for slot in slots])
        rooms = np.array([slot.radius for slot in slots]) + reaches
        in_frames = np.array([[len(versions) > 0 for versions in slot.versions] for slot in slots])
        share_a_frame = in_frames @ in_frames.T
        # The least distance between every two slots.
        self._apart = np.where(
            share_a_frame, rooms[:, None] + rooms + MIN_GAP, MIN_REPLACEMENT_DISTANCE
        )
        for index, slot in enumerate(slots):
            if slot.moved_from is not None:
                distance = MIN_MOVE_DISTANCE + 2 * slot.reach
                self._apart[index, slot.moved_from] = self._apart[slot.moved_from, index] = distance
        self._apart += 10**-_DECIMALS * 4  # for the rounding of positions
        np.fill_diagonal(self._apart, 0)
        self._extents = (EXTENT - reaches - 10**-_DECIMALS * 4).round(_DECIMALS)[:, None]

    def scatter(self, rng: np.random.RandomState) -> Floats | None:
        """Draw all places, and push overlapping slots apart. Return None if they jam."""
        places = rng.uniform(-1, 1, (len(self._extents), 2)) * self._extents
        for _ in range(_MAX_PUSHES):
            places = places.clip(-self._extents, self._extents).round(_DECIMALS)
            offsets = places[:, None] - places
            distances = np.sqrt((offsets**2).sum(axis=2))
            if (distances >= self._apart).all():
                return np.asarray(places)
            overlaps = (self._apart + _PUSH_MARGIN - distances).clip(0)
            pushes = (offsets * (overlaps / (distances + 1e-9))[..., None]).sum(axis=1)
            places = places + _PUSH_SHARE * pushes
        return None

    def with_one_elsewhere(
        self, rng: np.random.RandomState, places: Floats, index: int
    ) -> Floats | None:
        """Put a slot in a free place, or in that of another. Return None if there is no room."""
        places = places.copy()
        if rng.random_sample() < 0.5:
            candidates = rng.uniform(-1, 1, (_CANDIDATE_PLACES, 2)) * self._extents[index]
            candidates = candidates.round(_DECIMALS)
            is_free = (_distances(candidates, places) >= self._apart[index]).all(axis=1)
            if is_free.any():
                places[index] = candidates[is_free.argmax()]
                return places
        other = pick(rng, range(len(places)))
        places[[index, other]] = places[[other, index]]
        keep_apart = (_distances(places, places) >= self._apart).all()
        return places if keep_apart and (np.abs(places) <= self._extents).all() else None


def _distances(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.sqrt(((first[:, None] - second) ** 2).sum(axis=2)))


@dataclass(frozen=True)
class _Outline:
    """One version of a slot, as a camera sees it."""

    slot: int
    depth: float
    window: Window
    covered: NDArray[np.bool_]
    pixels_needed: float


class _Views:
    """Tells which slots show too little. It draws a slot again only when its pose has changed."""

    def __init__(self, slots: Sequence[Slot], cameras: tuple[Camera, Camera]) -> None:
        self._slots = slots
        self._views = list(enumerate(cameras))
        # As in `layout.py`, a zoom of 1 comes first, so that most layouts suit any resolution.
        if cameras[0].zoom != 1:
            self._views = [(frame, camera.unzoomed()) for frame, camera in self._views]
            self._views += enumerate(cameras)
        self._outlines: dict[tuple[int, int, Pose], list[_Outline]] = {}

    def hidden(self, poses: Sequence[Pose]) -> list[int]:
        """List the slots that may show too little, once for each frame in which they do."""
        for first_view in range(0, len(self._views), 2):
            hidden = self._hidden_in(first_view, poses) + self._hidden_in(first_view + 1, poses)
            if hidden:
                return hidden
        return []

    def _hidden_in(self, view: int, poses: Sequence[Pose]) -> list[int]:
        outlines = []
        for slot, pose in enumerate(poses):
            if (view, slot, pose) not in self._outlines:
                self._outlines[view, slot, pose] = self._draw(view, slot, pose)
            outlines += self._outlines[view, slot, pose]
        # From front to back, each slot sets its bit in the pixels that any of its versions covers.
        _, camera = self._views[view]
        taken = np.zeros(camera.shape, np.int32)
        hidden = set()
        for outline in sorted(outlines, key=lambda outline: outline.depth):
            bit, window = 1 << outline.slot, taken[outline.window]
            under = window[outline.covered]
            if len(under) - np.count_nonzero(under & ~bit) < outline.pixels_needed:
                hidden.add(outline.slot)
            window[outline.covered] = under | bit
        return sorted(hidden)

    def _draw(self, view: int, slot: int, pose: Pose) -> list[_Outline]:
        frame, camera = self._views[view]
        rule, outlines = self._slots[slot].rule, []
        for thing in self._slots[slot].versions[frame]:
            x, y, rotation = pose.of(thing)
            _, _, height = thing.position
            window, covered = silhouette(thing.body, (x, y, height), rotation, camera)
            needed = rule.needed_in_a_plan(np.array(np.count_nonzero(covered)), camera)
            depth = squared_tangent(camera, x, y, thing.body.size)
            outlines.append(_Outline(slot, depth, window, covered, float(needed)))
        return outlines

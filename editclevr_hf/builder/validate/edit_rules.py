"""The rules of a pair's edits: that they are what changed, and of the kind that the split has."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from editclevr_hf.builder.validate.frame_rules import Violations
from editclevr_hf.data.edit_columns import objects_by_id, sites_of
from editclevr_hf.data.schema import Row
from editclevr_hf.scenes.edits import ADD, FRAMES, MOVE, NO_EDIT, REMOVE, SWAP, VIEWPOINT, Site
from editclevr_hf.scenes.layout import ORBIT_DEGREES
from editclevr_hf.scenes.relations import flipped
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.specs.spec import Spec

_TOLERANCE = 1e-4


def check_edits(spec: Spec, split: str, row: Row) -> Violations:
    before, after = (objects_by_id(row, frame) for frame in FRAMES)
    sites, kept = sites_of(spec, row), [id for id in before if id in after]
    found = [(id, f) for id in kept for f in spec.factors if before[id][f] != after[id][f]]
    found += [(id, ADD) for id in after if id not in before]
    found += [(id, REMOVE) for id in before if id not in after]
    for id in kept:
        if math.dist(before[id]["position"][:2], after[id]["position"][:2]) > _TOLERANCE:
            if (id, MOVE) in sites:
                found.append((id, MOVE))
            else:
                yield "same layout", f"object {id} moved"
    if sites and row["camera_before"] != row["camera_after"]:
        found.append((-1, VIEWPOINT))
    edit, (least, most) = _kind_of(spec, split, sites), spec.splits[split].edits_per_pair
    rule = "single edit" if spec.first_release_columns else "edits"
    if sorted(found) != sorted(sites):
        yield rule, f"the edits are {sites}, but {found} changed"
        return
    whats = [what for _, what in sites]
    if edit in spec.factors:
        fits = least <= len(sites) <= most and set(whats) <= {*spec.edits_of(split)} & {
            *spec.factors
        }
    else:
        fits = edit in spec.edits_of(split) and len(sites) == {NO_EDIT: 0, SWAP: 2}.get(edit, 1)
    if not fits:
        yield rule, f"a row of {split} has the edits {whats or [NO_EDIT]}"
    elif own_rule := {SWAP: _check_swap, MOVE: _check_move, VIEWPOINT: _check_orbit}.get(edit):
        yield from ((edit, fault) for fault in own_rule(row, sites))
    for id in {id for id, _ in sites} - {-1} if spec.splits[split].target else ():
        kind = spec.vocabulary.attributes_of(after.get(id) or before[id])
        if not spec.types[split].target_world.allows(kind):
            yield "target", f"the edit makes object {id} none of the split's targets"


def _kind_of(spec: Spec, split: str, sites: Sequence[Site]) -> str:
    """As a spec's `edits` names it. Of several edits of factors, that is the first."""
    if not sites:
        return NO_EDIT
    return SWAP if SWAP in spec.edits_of(split) and sites[1:] else sites[0][1]


def _check_swap(row: Row, sites: Sequence[Site]) -> list[str]:
    before, after = (objects_by_id(row, frame) for frame in FRAMES)
    (i, factor), (j, other) = sites
    crossed = factor == other and all(
        before[a].get(factor) == after[b].get(factor, NO_EDIT) for a, b in ((i, j), (j, i))
    )
    return [] if crossed else [f"objects {i} and {j} do not exchange their values of one factor"]


def _check_move(row: Row, sites: Sequence[Site]) -> list[str]:
    places = (np.array([one["position"][:2] for one in row[f"objects_{f}"]]) for f in FRAMES)
    axes = Camera(tuple(row["camera_before"])).ground_axes
    return [] if flipped(next(places), next(places), axes).any() else ["no relation flips"]


def _check_orbit(row: Row, sites: Sequence[Site]) -> list[str]:
    old, new = (Camera(tuple(row[f"camera_{frame}"])) for frame in FRAMES)
    turn, (least, most), faults = new.azimuth - old.azimuth, ORBIT_DEGREES, []
    if math.dist(old.orbited(turn).position, new.position) > _TOLERANCE:
        faults.append("the camera changes its height or distance")
    if not least - _TOLERANCE <= abs(turn) <= most + _TOLERANCE:
        faults.append(f"the camera orbits by {abs(turn):.1f} degrees, not {least} to {most}")
    return faults


def check_balance(spec: Spec, split: str, rows: Sequence[Row]) -> Violations:
    least, most = spec.splits[split].edits_per_pair
    edits, counts = spec.edits_of(split), spec.planned_counts(split)
    cells = Counter({(edit, count): 0 for edit in edits for count in counts})
    numbers = Counter(dict.fromkeys(range(least, most + 1), 0))
    for row in rows:
        edit = _kind_of(spec, split, sites := sites_of(spec, row))
        cells[edit, row["num_objects"] + (edit == ADD)] += 1
        if max(cells.values()) - min(cells.values()) > 1:
            yield "balance", f"edit factors by object counts are uneven up to {row['pair_id']}"
            return
        if set(edits) <= set(spec.factors):
            numbers[len(sites)] += 1
            if max(numbers.values()) - min(numbers.values()) > 2:
                yield "balance", f"the numbers of edits are uneven up to {row['pair_id']}"
                return

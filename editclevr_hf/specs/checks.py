"""Check that a spec's splits can be drawn and told apart. `feasibility.py` checks for room."""

from collections import Counter
from typing import TYPE_CHECKING

from editclevr_hf.arguments import one_of
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.edits.draft import SplitPlan
from editclevr_hf.edits.registry import EDIT_KINDS, HOW_TO_REGISTER
from editclevr_hf.edits.shares import require_room_for_edits
from editclevr_hf.edits.viewpoint import VIEWPOINT
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.edits import NO_EDIT, SWAP

if TYPE_CHECKING:
    from editclevr_hf.specs.spec import Spec


def check_splits(spec: "Spec", reserved_prefix: str) -> None:
    """Raise an `InputError` that names the first split that cannot be."""
    for name, types in spec.types.items():
        with error_context(f"splits.{name}"):
            if not types.allowed.any():
                raise InputError("every type of object is excluded")
            if spec.has_pairs:
                _check_name(spec, name, reserved_prefix)
                _check_edits(spec, name)
    suites = Counter(spec.suite_of(name) for name in spec.test_splits)
    for suite, count in suites.items():
        if count > 1:
            raise InputError(f"two test splits are the suite {suite}")
    if spec.has_pairs:
        _require_one_split_as(spec, "train")
        _require_one_split_as(spec, "val")


def _require_one_split_as(spec: "Spec", role: str) -> None:
    names = [name for name in spec.splits if spec.role_of(name) == role]
    if len(names) > 1:
        raise InputError(
            f"both {names[0]} and {names[1]} would be the probes' {role}; "
            'give one of them role = "test"'
        )


def _check_name(spec: "Spec", name: str, reserved_prefix: str) -> None:
    if name.startswith(reserved_prefix) or spec.suite_of(name).startswith(reserved_prefix):
        raise InputError(f"names that begin with {reserved_prefix} are reserved")


def _check_edits(spec: "Spec", name: str) -> None:
    edits = spec.edits_of(name)
    if not edits:
        raise InputError(f'no factor has two values, so the only edit is "{NO_EDIT}"')
    known = [*spec.factors, *(kind for kind in EDIT_KINDS if kind != ATTRIBUTE)]
    for edit in edits:
        one_of("edit", edit, known, HOW_TO_REGISTER)
    plan = spec.plan_of(name)
    if not plan.counts:
        raise InputError("add and remove need a range of objects, such as objects = [3, 6]")
    for edit in edits:
        spec.kind_of(edit).require_possible(plan, edit)
    if plan.combines_edits:
        _check_combined_edits(spec, name, plan)
    else:
        _check_edits_per_pair(plan)
    if plan.distractor:
        _check_distractor(spec, name, plan)
    if plan.amount and all(spec.kind_of(edit).default_amount is None for edit in edits):
        raise InputError("none of these edits is drawn by an amount")


def _check_combined_edits(spec: "Spec", name: str, plan: SplitPlan) -> None:
    if spec.splits[name].one_kind_per_pair:
        raise InputError(
            "one_kind_per_pair cannot go with an orbit, graded edits, or edits_per_pair from 0"
        )
    if plan.orbit and VIEWPOINT in plan.edits:
        raise InputError(f'orbit turns the camera in every pair, so leave out "{VIEWPOINT}"')
    require_room_for_edits(plan)


def _check_edits_per_pair(plan: SplitPlan) -> None:
    most_edits, fewest_objects = plan.edits_per_pair[1], plan.counts[0]
    if most_edits > fewest_objects:
        raise InputError(
            f"{most_edits} edits need as many objects, and a scene may have {fewest_objects}"
        )
    if most_edits > 1 and (SWAP in plan.edits or not plan.edited_factors):
        raise InputError(
            "where each pair has one kind of edit, edits_per_pair counts edits of factors, "
            "in a split without swaps"
        )


def _check_distractor(spec: "Spec", name: str, plan: SplitPlan) -> None:
    factors = len(spec.factors)
    if plan.counts[0] < 2 or not spec.edits_one_attribute(name) or plan.distractor > factors:
        raise InputError(
            f"a distractor needs two objects, one edit of a factor and no orbit, "
            f"and shares at most {factors} values"
        )

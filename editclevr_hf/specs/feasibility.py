"""Find out in seconds, before any rendering, whether a spec can be met and scored."""

from collections.abc import Hashable

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.progress import logger
from editclevr_hf.scenes.layout import LayoutError, VisibilityRule, arrange
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import stream
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.scenes.world import Attributes, World, name_of
from editclevr_hf.specs.combined_pairs import most_types_needed, suitable_world
from editclevr_hf.specs.mistakes import warn_of_unread_values
from editclevr_hf.specs.pairs import plan_pair
from editclevr_hf.specs.spec import Spec

_TRIES = 200  # a fifth of what a build allows, so that no row of a build runs out
_TRIAL_ROWS = 12


def check_feasible(spec: Spec) -> None:
    """Refuse a spec whose most crowded scenes cannot be laid out."""
    if spec.is_built_in:
        return
    tried: set[Hashable] = set()
    for name, types in spec.types.items():
        world, count = types.world, spec.counts_of(name)[-1]
        small, large = _smallest_and_largest(world)
        # The hardest scenes: for room, for being seen at all, and for being hidden.
        for kinds in ([large] * count, [small] * count, ([small, large] * count)[:count]):
            outlines = tuple(_outline(world, kind) for kind in kinds)
            if outlines not in tried:
                tried.add(outlines)
                with error_context(f"splits.{name}"):
                    _require_layout(spec, world, kinds)
        if spec.has_pairs and spec.combines_edits(name):
            with error_context(f"splits.{name}"):
                _require_combined_pairs(spec, name)
    if spec.has_pairs:
        _warn_of_missing_probes(spec)


def require_colors_in_use(spec: Spec) -> None:
    """Refuse a new colour that no object could have."""
    unused = sorted(set(spec.colors) - set(spec.factors.get("color", ())))
    if unused:
        raise InputError(
            f"colors: no object can be {unused[0]}. List it under [factors], in color, "
            "or remove it from [colors]"
        )


def _require_combined_pairs(spec: Spec, split: str) -> None:
    """Refuse a split that has too few types for its fullest pair, or whose first rows fail."""
    plan = spec.plan_of(split)
    needed, available = most_types_needed(plan), len(suitable_world(plan).types)
    if needed > available and not plan.names_targets:
        raise InputError(
            f"no two objects of a pair may be alike, before or after their edits. That takes up "
            f"to {needed} types, and only {available} of the split's suit its edits"
        )
    for index in range(min(spec.splits[split].size, _TRIAL_ROWS)):
        plan_pair(spec, split, index)


def _outline(world: World, kind: Attributes) -> Hashable:
    body = world.body(kind)
    return body.shape, body.size


def _smallest_and_largest(world: World) -> tuple[Attributes, Attributes]:
    """Return the type that covers the fewest pixels, and the one that covers the most."""

    def pixels(kind: Attributes) -> int:
        scene = Scene.unplaced(world, [kind], next(iter(world.studios.values())))
        return int(predict_masks(scene).alone[0])

    one_of_each_outline = {_outline(world, kind): kind for kind in world.types}
    kinds = sorted(one_of_each_outline.values(), key=pixels)
    return kinds[0], kinds[-1]


def _require_layout(spec: Spec, world: World, kinds: list[Attributes]) -> None:
    scene = Scene.unplaced(world, kinds, next(iter(world.studios.values())))
    try:
        arrange(stream("feasibility"), scene, VisibilityRule(spec.min_pixels), tries=_TRIES)
    except LayoutError:
        names = " and ".join(dict.fromkeys(_outline_in_words(kind) for kind in kinds))
        raise InputError(
            f"{len(kinds)} objects do not fit so that each is seen, where they are: {names}. "
            "Ask for fewer objects, a higher resolution or a lower min_pixels"
        ) from None


def _outline_in_words(kind: Attributes) -> str:
    size_and_shape = {factor: kind[factor] for factor in ("size", "shape") if factor in kind}
    return name_of(size_and_shape or kind)


def _warn_of_missing_probes(spec: Spec) -> None:
    needs_probes = not all(spec.asks_which_object(name) for name in spec.splits)
    if needs_probes and not spec.train_split:
        logger.warning("The spec has no train split, so encoders get no probes on it, and no SGIA.")
    warn_of_unread_values(spec)

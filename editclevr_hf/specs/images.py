"""The plan of each image that questions are asked about."""

from dataclasses import dataclass

from editclevr_hf.scenes.layout import CAMERA_JITTER, LIGHT_JITTER, VisibilityRule, arrange
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import digest_of, pick, stream
from editclevr_hf.specs.spec import CLEVRTEX, Spec, built_in

COOD = "cood"  # the variant whose types no training variant has
TRAINING_VARIANTS = tuple(
    str(split.condition)
    for name, split in built_in(CLEVRTEX).splits.items()
    if name.endswith("_train")
)


@dataclass(frozen=True)
class PlannedImage:
    image_id: str
    scene: Scene
    floor: str
    seed: int


def count_objects(spec: Spec, split: str, index: int, seed: int = 0) -> int:
    """Return the number of objects that `plan_image` gives a row."""
    return pick(stream("image", seed, split, index), spec.counts_of(split))


def plan_image(spec: Spec, split: str, index: int, seed: int = 0, attempt: int = 0) -> PlannedImage:
    """Plan row `index` of a split. It depends on the arguments alone.

    Each further `attempt` gives another scene, with the same number of objects.
    """
    world, rng = spec.types[split].world, stream("image", seed, split, index)
    count = pick(rng, spec.counts_of(split))
    if attempt > 0:
        rng = stream("image", seed, split, index, attempt)
    kinds = [world.sample(rng) for _ in range(count)]
    floor = pick(rng, list(world.studios))
    studio = world.studios[floor].jittered(rng, CAMERA_JITTER, LIGHT_JITTER)
    identity = [seed, split, index]
    if spec.digest_of(split):  # so that answers about one spec never pass for another's
        identity.append(spec.digest_of(split))
    name = f"{split.removeprefix(f'{CLEVRTEX}_')}-{digest_of(*identity)[:12]}"
    scene = arrange(rng, Scene.unplaced(world, kinds, studio), VisibilityRule(spec.min_pixels))
    return PlannedImage(name, scene, floor, int(rng.randint(2**31 - 1)))

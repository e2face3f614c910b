"""The CLEVRTex splits: five nested training variants, and COOD with the types that they lack."""

from dataclasses import dataclass

from editclevr_hf.scenes.clevrtex import CLEVRTEX, textured_studio
from editclevr_hf.scenes.layout import (
    CAMERA_JITTER,
    LIGHT_JITTER,
    OBJECT_COUNTS,
    LayoutError,
    VisibilityRule,
    arrange,
)
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.seeds import digest_of, pick, stream
from editclevr_hf.scenes.textures import FLOORS
from editclevr_hf.scenes.world import Attributes, World

COOD = "cood"
TYPE_COUNTS = {"super_easy": 154, "easy": 115, "medium": 77, "hard": 38, "super_hard": 19}
VISIBILITY = VisibilityRule(min_pixels=201, min_share=0.25)
_HELD_OUT = 38
_MAX_SHUFFLES = 100


def _partition() -> dict[str, World]:
    """Shuffle the types: each variant is a prefix, and COOD the tail.

    A build's seed has no say in this. If it had, a split made again with another seed would put
    held-out types into training.
    """

    def has_every_value(kinds: list[Attributes]) -> bool:
        return all({k[f] for k in kinds} == set(values) for f, values in CLEVRTEX.factors.items())

    rng = stream("clevrtex partition")
    for _ in range(_MAX_SHUFFLES):
        order = [CLEVRTEX.types[index] for index in rng.permutation(len(CLEVRTEX.types))]
        members = {name: order[:count] for name, count in TYPE_COUNTS.items()}
        members[COOD] = order[-_HELD_OUT:]
        if all(map(has_every_value, members.values())):
            return {name: CLEVRTEX.only(kinds.__contains__) for name, kinds in members.items()}
    raise LayoutError("no partition of the types shows every value in every variant")


VARIANTS = _partition()


@dataclass(frozen=True)
class ImageSplit:
    variant: str
    role: str
    size: int

    @property
    def config(self) -> str:
        return f"clevrtex_{self.variant}"

    @property
    def name(self) -> str:
        return f"{self.config}_{self.role}"


IMAGE_SPLITS = {
    split.name: split
    for split in (
        *(
            ImageSplit(variant, role, size)
            for variant in TYPE_COUNTS
            for role, size in (("train", 40_000), ("val", 4_000), ("test", 4_000))
        ),
        ImageSplit(COOD, "test", 4_000),
    )
}


@dataclass(frozen=True)
class PlannedImage:
    image_id: str
    scene: Scene
    floor: str
    seed: int


def plan_image(split: ImageSplit, index: int, seed: int = 0) -> PlannedImage:
    """Row `index` of a split. It depends on the arguments alone."""
    world, rng = VARIANTS[split.variant], stream("image", seed, split.name, index)
    objects = tuple(SceneObject(world, world.sample(rng)) for _ in range(pick(rng, OBJECT_COUNTS)))
    floor = pick(rng, list(FLOORS))
    studio = textured_studio(floor).jittered(rng, CAMERA_JITTER, LIGHT_JITTER)
    name = f"{split.name.removeprefix('clevrtex_')}-{digest_of(seed, split.name, index)[:12]}"
    scene = arrange(rng, Scene(objects, studio), VISIBILITY)
    return PlannedImage(name, scene, floor, int(rng.randint(2**31 - 1)))

"""What a kind of edit works with when it draws: the split's plan, and a pair in the making."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from editclevr_hf.scenes.edits import NO_OBJECT, SWAP, Edit
from editclevr_hf.scenes.layout import VisibilityRule
from editclevr_hf.scenes.seeds import pick, stream
from editclevr_hf.scenes.split_types import SplitTypes
from editclevr_hf.scenes.studio import Studio
from editclevr_hf.scenes.world import Attributes


@dataclass(frozen=True)
class SplitPlan:
    """What a spec asks of the pairs of one split."""

    types: SplitTypes
    edits: tuple[str, ...]  # as the spec names them: factors, and other kinds of edit
    counts: range  # the numbers of objects in a pair's fuller frame
    visibility: VisibilityRule
    edits_per_pair: tuple[int, int]
    distractor: int  # another object shares at least this many values with the edited one
    amount: tuple[float, float] | None
    names_targets: bool  # whether the split has the key `target`
    # Whether a pair's edits may be of several kinds, or graded. Each is then on an object of its
    # own, and no two objects are alike.
    combines_edits: bool
    orbit: tuple[float, float] | None  # the degrees by which the camera turns in every pair
    jitter: bool  # whether the camera and the lights shift in every pair

    @property
    def numbers_of_edits(self) -> range:
        least, most = self.edits_per_pair
        return range(least, most + 1)

    @property
    def changing_factors(self) -> list[str]:
        """The factors whose value an edit may change, by a swap too."""
        return list(self.types.factors) if SWAP in self.edits else self.edited_factors

    @property
    def edited_factors(self) -> list[str]:
        return [edit for edit in self.edits if edit in self.types.factors]


@dataclass(frozen=True)
class RowAddress:
    """The three values that decide all that is random in a row."""

    split: str
    index: int
    seed: int

    def balanced(self, options: tuple[str, ...], counts: range, topic: str = "") -> tuple[str, int]:
        """Choose one option and one count, so that every prefix of the split is balanced.

        Each block of rows visits every cell of the table of options by counts once, along its
        shuffled diagonals. So a row's number does not tell its cell. Topics are independent.
        """
        if len(options) == 1:
            options = options * len(counts)
        block, place = divmod(self.index, len(options) * len(counts))
        diagonal, step = divmod(place, len(options))
        name = f"{self.split} {topic}" if topic else self.split
        shuffled_counts, orders = _shuffled_block(self.seed, name, block, len(options), counts)
        option = orders[diagonal][step]
        return options[option], shuffled_counts[(option + diagonal) % len(counts)]


@lru_cache(maxsize=2)  # rows are mostly planned in order, and seeding a stream is slow
def _shuffled_block(
    seed: int, name: str, block: int, options: int, counts: range
) -> tuple[list[int], list[list[int]]]:
    rng = stream("cells", seed, name, block)
    shuffled_counts = rng.permutation(counts).tolist()
    orders = rng.random_sample((len(counts), options)).argsort().tolist()
    return shuffled_counts, orders


@dataclass
class Draft:
    """A pair whose objects have types but no places yet. An object's id is its index.

    A kind of edit may replace an entry of `objects`, where that type does not suit its part.
    """

    plan: SplitPlan
    row: RowAddress
    rng: np.random.RandomState
    objects: list[Attributes]
    studio: Studio
    targets: list[int] = field(default_factory=list)

    def choose_target(self) -> int:
        """Pick another object to edit, give it one of the target types, and return its index."""
        free = [index for index in range(len(self.objects)) if index not in self.targets]
        target = pick(self.rng, free)
        # Where edits combine, a type that is drawn apart from the others could stand out.
        targets = self.plan.types.target_world
        if not (self.plan.combines_edits and targets.allows(self.objects[target])):
            self.objects[target] = targets.sample(self.rng)
        self.targets.append(target)
        return target

    def unedited_objects(self) -> list[int]:
        """List the indices of the objects that no edit has taken yet, in a random order."""
        shuffled = self.rng.permutation(len(self.objects)).tolist()
        return [index for index in shuffled if index not in self.targets]

    def log_uniform(self, least: float, most: float) -> float:
        """Draw an amount. It is rounded, since the last bit of `exp` differs between machines."""
        return round(math.exp(self.rng.uniform(math.log(least), math.log(most))), 6)


@dataclass(frozen=True)
class Drawn:
    """What `EditKind.draw` returns.

    Most kinds give their `edits`. One that must know the objects' places, such as a move, gives
    only its `target`, and makes the edit in `finish`.
    """

    edits: tuple[Edit, ...] = ()
    target: int = NO_OBJECT

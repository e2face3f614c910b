"""All that the builder needs to know about a benchmark. The rest of the layer serves any."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from datasets import Features
from PIL.Image import Image

from editclevr_hf.builder.validate import image_rules, pair_rules
from editclevr_hf.builder.validate.frame_rules import Violations
from editclevr_hf.data import image_rows, pair_rows
from editclevr_hf.data.columns import Row
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.sheets import draw_images, draw_pairs
from editclevr_hf.errors import InputError
from editclevr_hf.render.frame import Renderer
from editclevr_hf.specs.images import IMAGE_SPLITS
from editclevr_hf.specs.pairs import SPLITS


@dataclass(frozen=True)
class Benchmark:
    name: str
    title: str
    tasks: tuple[str, ...]  # as the Hub names them
    unit: str
    id_column: str
    features: Features
    sizes: Mapping[str, int]
    # For each config, its splits as `datasets` shows them, and the split or subset behind each.
    configs: Mapping[str, Mapping[str, str]]
    make_row: Callable[[str, int, Settings, Renderer], Row]
    check_row: Callable[[str, Row, Settings], Violations]
    draw: Callable[[Sequence[Row]], Image]
    metric: str
    # Sees every row of a split, with `split_columns` only.
    check_split: Callable[[str, Sequence[Row], Settings], Violations] = lambda *_: iter(())
    split_columns: tuple[str, ...] = ()
    # For a split: the name of its subset, and the boolean column that selects it.
    subsets: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    def splits_named(self, names: Sequence[str] | None) -> list[str]:
        """The stored splits that these split or config names stand for; by default, all."""
        chosen = set() if names else set(self.sizes)
        for name in [names] if isinstance(names, str) else names or ():
            parts = set(parts_named(name))
            if not parts or parts - set(self.sizes):
                raise InputError(
                    f"unknown split {name!r}; {self.title} has {', '.join(self.sizes)}"
                )
            chosen |= parts
        return [name for name in self.sizes if name in chosen]


EDITCLEVR = Benchmark(
    name="editclevr",
    title="EditCLEVR",
    tasks=("image-feature-extraction", "image-segmentation"),
    unit="pairs",
    id_column="pair_id",
    features=pair_rows.FEATURES,
    sizes={name: split.size for name, split in SPLITS.items()},
    configs={
        "default": {name: name for name in SPLITS},
        "atomic_id": {"train": "train", "val": "val", "test": "test_id"},
        "no_edit": {"test": "test_noop"},
        "hard_distractor": {"test": "test_hard"},
        "cogent_ood": {"test": "test_cogent"},
        "cogent_ood_core": {"test": "cogent_ood_core"},
    },
    make_row=lambda split, *rest: pair_rows.make_row(SPLITS[split], *rest),
    check_row=pair_rules.check_row,
    check_split=pair_rules.check_split,
    split_columns=("edit_factor", "num_objects"),
    draw=draw_pairs,
    metric="editclevr_sgia",
    subsets={"test_cogent": ("cogent_ood_core", "ood_core")},
)

CLEVRTEX_VQA = Benchmark(
    name="clevrtex",
    title="CLEVRTex compositional VQA",
    tasks=("visual-question-answering",),
    unit="images",
    id_column="image_id",
    features=image_rows.FEATURES,
    sizes={name: split.size for name, split in IMAGE_SPLITS.items()},
    configs={
        split.config: {s.role: s.name for s in IMAGE_SPLITS.values() if s.config == split.config}
        for split in IMAGE_SPLITS.values()
    },
    make_row=lambda split, *rest: image_rows.make_row(IMAGE_SPLITS[split], *rest),
    check_row=image_rules.check_row,
    draw=draw_images,
    metric="clevrtex_vqa",
)

BENCHMARKS = {benchmark.name: benchmark for benchmark in (EDITCLEVR, CLEVRTEX_VQA)}


def parts_named(name: str) -> list[str]:
    """The splits or subsets behind a config; any other name stands for itself."""
    for benchmark in BENCHMARKS.values():
        if name in benchmark.configs:
            return list(benchmark.configs[name].values())
    return [name]


def benchmark_named(name: str) -> Benchmark:
    if name not in BENCHMARKS:
        raise InputError(f"unknown benchmark {name!r}; choose from {', '.join(BENCHMARKS)}")
    return BENCHMARKS[name]

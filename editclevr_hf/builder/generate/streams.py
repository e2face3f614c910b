"""Rows straight from the renderer, for `datasets`: a builder, and an endless stream."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import datasets

from editclevr_hf.arguments import whole_number
from editclevr_hf.builder.generate.build import scaled_size
from editclevr_hf.data.benchmarks import EDITCLEVR
from editclevr_hf.data.columns import Row
from editclevr_hf.data.manifest import RECIPE, Settings, pair_settings
from editclevr_hf.data.pair_rows import FEATURES, make_row
from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger
from editclevr_hf.render.engines import engine_named, open_renderer
from editclevr_hf.scenes.clevr import is_core_edit
from editclevr_hf.specs.pairs import SPLITS, Split, plan_pair

# Divisible by every world size up to 8, and by 16, 32 and 64: `datasets` then hands each rank
# whole shards. Otherwise every rank renders every row, and keeps its share.
_STREAM_SHARDS = 6720


def _settings(engine: str, seed: int, suite: str, noise: str | None, like_paper: bool) -> Settings:
    plain = Settings(engine, whole_number("seed", seed), engine_named(engine).default_samples)
    return pair_settings(plain, suite, noise, False, like_paper)


def fresh_pairs(
    suite: str = "atomic_id",
    *,
    seed: int = 0,
    engine: str = "fast",
    like_paper: bool = False,
    noise: str | None = None,
) -> datasets.IterableDataset:
    """Endless new rows of a suite, rendered as they are read. None is in the benchmark.

    DataLoader workers, and ranks under `split_dataset_by_node`, each get rows of their own.

    Args:
        suite: "atomic_id", "no_edit", "hard_distractor" or "cogent_ood".
        seed: Decides the scenes.
        engine: "fast" or "cycles".
        like_paper: Shared noise, and no-edit pairs that move their camera and lights.
        noise: Whether a pair's frames have "shared" render noise, or by default "fresh".
    """
    plans = {split.suite: split for split in SPLITS.values()}
    if suite not in plans:
        raise InputError(f"unknown suite {suite!r}; choose from {', '.join(plans)}")
    render = partial(_fresh_row, plans[suite], _settings(engine, seed, suite, noise, like_paper))
    # `datasets` resumes a generator by running through it, so this one only counts.
    shards = {"shards": list(range(_STREAM_SHARDS))}
    places = datasets.IterableDataset.from_generator(_places, gen_kwargs=shards)
    return places.map(render, remove_columns=["shard", "index"], features=FEATURES)


def _places(shards: list[int]) -> Iterator[dict[str, int]]:
    return ({"shard": shard, "index": index} for index in itertools.count() for shard in shards)


def _fresh_row(plan: Split, settings: Settings, place: dict[str, int]) -> Row:
    # A split's name seeds its rows, so these names keep the stream apart from the benchmark.
    split = replace(plan, name=f"fresh_{plan.suite}_{place['shard']}")
    renderer = open_renderer(settings.engine, settings.samples)
    return make_row(split, place["index"], settings, renderer)


@dataclass
class EditCLEVRConfig(datasets.BuilderConfig):  # type: ignore[misc]
    engine: str = "cycles"
    scale: float = 1.0
    seed: int = 0
    like_paper: bool = False
    noise: str | None = None


class EditCLEVRBuilder(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """Renders one config into the `datasets` cache, in this process, with the rows of `build`."""

    BUILDER_CONFIG_CLASS = EditCLEVRConfig
    BUILDER_CONFIGS = tuple(
        EditCLEVRConfig(name=name, version=f"{RECIPE}.0.0") for name in EDITCLEVR.configs
    )
    DEFAULT_CONFIG_NAME = "default"
    DEFAULT_WRITER_BATCH_SIZE = 100

    def download_and_prepare(self, output_dir: str | None = None, **options: Any) -> None:
        if output_dir is not None and any(Path(output_dir).glob("*")):
            raise InputError(f"{output_dir} is not empty, and `datasets` would delete its files")
        super().download_and_prepare(output_dir, **options)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=FEATURES, license="CC-BY-4.0")

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        generators = []
        for name, part in EDITCLEVR.configs[self.config.name].items():
            split = SPLITS.get(part, SPLITS["test_cogent"])
            indices = tuple(range(scaled_size(split.size, self.config.scale)))
            if part != split.name:
                indices = tuple(index for index in indices if self._is_core(split, index))
            if not indices:
                raise InputError(f"scale {self.config.scale} is too small to hold a row of {part}")
            generators.append(datasets.SplitGenerator(name, {"split": split, "indices": indices}))
        return generators

    def _is_core(self, split: Split, index: int) -> bool:
        pair = plan_pair(split, index, self.config.seed)
        assert pair.edit is not None
        before, after = (scene.objects[pair.edit.index] for scene in (pair.before, pair.after))
        return is_core_edit(pair.edit.factor, before.attributes, after.attributes)

    def _generate_examples(
        self, split: Split, indices: tuple[int, ...]
    ) -> Iterator[tuple[int, Row]]:
        config = self.config
        settings = _settings(
            config.engine, config.seed, split.suite, config.noise, config.like_paper
        )
        renderer = open_renderer(settings.engine, settings.samples)
        logger.info(f"Rendering with {renderer.description}.")
        for index in indices:
            yield index, make_row(split, index, settings, renderer)

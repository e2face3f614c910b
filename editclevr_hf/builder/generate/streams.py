"""Rows straight from the renderer, for `datasets`: a builder, and an endless stream."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import datasets

from editclevr_hf.arguments import whole_number
from editclevr_hf.builder.generate.build import scaled_size
from editclevr_hf.data.manifest import RECIPE, Settings
from editclevr_hf.data.pair_rows import make_row
from editclevr_hf.data.schema import PairRow, features_of
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.progress import logger
from editclevr_hf.render.engines import engine_named, open_renderer
from editclevr_hf.specs.feasibility import check_feasible
from editclevr_hf.specs.pairs import plan_pair
from editclevr_hf.specs.spec import PAIRS, PLUS, TEXTURED, Spec, built_in
from editclevr_hf.specs.tables import one_of

_BY_CONFIG = {
    config: spec for spec in map(built_in, (PAIRS, PLUS, TEXTURED)) for config in spec.configs
}
# Divisible by every world size up to 8, and by 16, 32 and 64: `datasets` then hands each rank
# whole shards. Otherwise every rank renders every row, and keeps its share.
_STREAM_SHARDS = 6720


def _settings(
    spec: Spec, split: str, engine: str, seed: int, noise: str | None, like_paper: bool
) -> Settings:
    rendering = engine, whole_number("seed", seed), engine_named(engine).default_samples
    return Settings.of_split(spec, split, *rendering, noise=noise, like_paper=like_paper)


def fresh_pairs(
    suite: str | None = None,
    *,
    spec: Spec | StrPath = PAIRS,
    seed: int = 0,
    engine: str = "fast",
    like_paper: bool = False,
    noise: str | None = None,
) -> datasets.IterableDataset:
    """Endless new rows of a suite, rendered as they are read. None is in the benchmark.

    DataLoader workers, and ranks under `split_dataset_by_node`, each get rows of their own.

    Args:
        suite: One of any built-in benchmark, such as "atomic_id", "swap" or "tex_cood", or one of
            `spec`; by default that of its first split.
        spec: A `Spec`, its file, or a folder built from it.
        seed: Decides the scenes.
        engine: "fast" or "cycles".
        like_paper: Shared noise, and no-edit pairs that move their camera and lights.
        noise: Whether a pair's frames have "shared" or "fresh" render noise; by default the spec's.

    Returns:
        The stream, with the columns of the suite's rows.
    """
    spec = _BY_CONFIG[suite] if spec == PAIRS and suite in _BY_CONFIG else Spec.load(spec)
    check_feasible(spec)
    if spec.task != "objects":
        raise InputError("fresh_pairs needs a spec of pairs")
    splits = {spec.suite_of(name): name for name in reversed(spec.splits)}
    split = next(iter(spec.splits)) if suite is None else splits[one_of("suite", suite, splits)]
    render = partial(
        _fresh_row, spec, split, _settings(spec, split, engine, seed, noise, like_paper)
    )
    # `datasets` resumes a generator by running through it, so this one only counts.
    shards = {"shards": list(range(_STREAM_SHARDS))}
    places = datasets.IterableDataset.from_generator(_places, gen_kwargs=shards)
    return places.map(render, remove_columns=["shard", "index"]).cast(features_of(spec))


def _places(shards: list[int]) -> Iterator[dict[str, int]]:
    return ({"shard": shard, "index": index} for index in itertools.count() for shard in shards)


def _fresh_row(spec: Spec, split: str, settings: Settings, place: dict[str, int]) -> PairRow:
    # A split's name seeds its rows, so this one keeps the stream apart from the benchmark.
    alias = f"fresh_{spec.suite_of(split)}_{place['shard']}"
    renderer = open_renderer(settings.engine, settings.samples)
    return make_row(spec, split, place["index"], settings, renderer, alias)


@dataclass
class EditCLEVRConfig(datasets.BuilderConfig):  # type: ignore[misc]
    engine: str = "cycles"
    scale: float = 1.0
    seed: int = 0
    like_paper: bool = False
    noise: str | None = None


class EditCLEVRBuilder(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """Renders one config into the `datasets` cache, in this process, with the rows of `build`.

    Args:
        config_name: Such as "atomic_id" or "swap".
        **config_kwargs: `engine`, `scale`, `seed`, `like_paper` and `noise`, as for `build`.
    """

    BUILDER_CONFIG_CLASS = EditCLEVRConfig
    BUILDER_CONFIGS = tuple(
        EditCLEVRConfig(name=name, version=f"{RECIPE}.0.0") for name in _BY_CONFIG
    )
    DEFAULT_CONFIG_NAME = "default"
    DEFAULT_WRITER_BATCH_SIZE = 100

    def download_and_prepare(self, output_dir: str | None = None, **options: Any) -> None:
        if output_dir is not None and any(Path(output_dir).glob("*")):
            raise InputError(f"{output_dir} is not empty, and `datasets` would delete its files")
        super().download_and_prepare(output_dir, **options)

    @property
    def _spec(self) -> Spec:
        return _BY_CONFIG[self.config.name]

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=features_of(self._spec), license="CC-BY-4.0")

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        generators, parents = [], {core: name for name, core in self._spec.subsets.items()}
        for name, part in self._spec.configs[self.config.name].items():
            split = parents.get(part, part)
            indices = tuple(range(scaled_size(self._spec.splits[split].size, self.config.scale)))
            if part != split:
                indices = tuple(index for index in indices if self._is_core(split, index))
            if not indices:
                raise InputError(f"scale {self.config.scale} is too small to hold a row of {part}")
            generators.append(datasets.SplitGenerator(name, {"split": split, "indices": indices}))
        return generators

    def _is_core(self, split: str, index: int) -> bool:
        pair = plan_pair(self._spec, split, index, self.config.seed)
        kinds = ([one.attributes for one in scene.objects] for scene in (pair.before, pair.after))
        return self._spec.vocabulary.is_core(*kinds)

    def _generate_examples(
        self, split: str, indices: tuple[int, ...]
    ) -> Iterator[tuple[int, PairRow]]:
        config = self.config
        settings = _settings(
            self._spec, split, config.engine, config.seed, config.noise, config.like_paper
        )
        renderer = open_renderer(settings.engine, settings.samples)
        logger.info(f"Rendering with {renderer.description}.")
        for index in indices:
            yield index, make_row(self._spec, split, index, settings, renderer)

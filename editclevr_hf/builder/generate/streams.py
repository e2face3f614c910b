"""Rows straight from the renderer, for `datasets`: a builder, and an endless stream."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import datasets

from editclevr_hf.arguments import one_of
from editclevr_hf.builder.generate.requests import scaled_size
from editclevr_hf.builder.generate.settings import RenderOptions, choose_settings, generated_splits
from editclevr_hf.data.card import read_manifest
from editclevr_hf.data.manifest import RECIPE, Manifest, Settings
from editclevr_hf.data.pair_rows import make_row
from editclevr_hf.data.read_streams import ENDLESS_ARGUMENT
from editclevr_hf.data.schema import PairRow, features_of
from editclevr_hf.data.split_edits import state_edits
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.language.prompts import edits_for_prompt
from editclevr_hf.progress import logger
from editclevr_hf.render.engines import DEFAULT_ENGINE, open_renderer
from editclevr_hf.specs.feasibility import check_feasible, require_colors_in_use
from editclevr_hf.specs.pairs import plan_pair
from editclevr_hf.specs.spec import BENCHMARKS_OF_PAIRS, EDITCLEVR, Spec, built_in, read_spec

_BY_CONFIG = {
    config: spec for spec in map(built_in, BENCHMARKS_OF_PAIRS) for config in spec.configs
}
# `datasets` keys its cache by this and by the options given. So raise the middle number when a
# default or a column changes, or the earlier rows would be served.
_CACHE_VERSION = f"{RECIPE}.2.0"
# Divisible by every world size up to 8, and by 16, 32 and 64: `datasets` then hands each rank
# whole shards. Otherwise every rank renders every row, and keeps its share.
_STREAM_SHARDS = 6720


def fresh_pairs(
    suite: str | None = None,
    *,
    spec: Spec | StrPath | None = None,
    seed: int | None = None,
    engine: str | None = None,
    like_paper: bool = False,
    noise: str | None = None,
) -> datasets.IterableDataset:
    """Endless new rows of a suite, rendered as they are read. None is in the benchmark.

    DataLoader workers, and ranks under `split_dataset_by_node`, each get rows of their own.

    Args:
        suite: One of any built-in benchmark, such as "atomic_id", "swap" or "tex_cood", or one of
            `spec`; by default that of its first split.
        spec: A `Spec`, its file, or a built folder. A folder gives its seed, engine, samples, noise
            and jitter too, and comes before a built-in spec of the same name.
        seed: Decides the scenes; by default the folder's, or 0.
        engine: "fast" or "cycles"; by default the folder's, or "fast".
        like_paper: As for `build`.
        noise: Whether a pair's frames have "shared" or "fresh" render noise; by default the
            folder's, or the spec's.

    Returns:
        The stream, with the columns of the suite's rows.
    """
    asked = RenderOptions.checked(engine=engine, seed=seed, noise=noise, like_paper=like_paper)
    manifest = None
    if spec is not None and not isinstance(spec, Spec) and Path(spec).is_dir():
        manifest = read_manifest(Path(spec))
    if manifest:
        specs = _specs_in(manifest, str(spec))
    elif spec is None or spec == EDITCLEVR:
        specs = [built_in(name) for name in BENCHMARKS_OF_PAIRS]
    else:
        specs = [read_spec(spec)]
        require_colors_in_use(specs[0])
    if not specs[0].has_pairs:
        raise InputError("fresh_pairs needs a spec of pairs")
    spec, split = _first_split_of(suite, specs)
    check_feasible(spec)
    settings = choose_settings(spec, split, asked, generated_splits(manifest or Manifest()))
    render = partial(_fresh_row, spec, split, settings)
    # `datasets` resumes a generator by running through it, so this one only counts.
    shards = {ENDLESS_ARGUMENT: list(range(_STREAM_SHARDS))}
    places = datasets.IterableDataset.from_generator(_places, gen_kwargs=shards)
    stream = places.map(render, remove_columns=["shard", "index"]).cast(features_of(spec))
    stream.info.description = state_edits({spec.suite_of(split): edits_for_prompt(spec, split)})
    return stream


def _specs_in(manifest: Manifest, folder_name: str) -> list[Spec]:
    """List the specs of pairs that a folder can stream, with the one to stream by default first."""
    if not manifest.main_spec.has_pairs:
        return [manifest.main_spec]
    names = [name for name in BENCHMARKS_OF_PAIRS if manifest.of(name)]
    if manifest.spec(EDITCLEVR).is_built_in:
        names += BENCHMARKS_OF_PAIRS
    if folder_name in names:
        names.insert(0, folder_name)
    return [manifest.spec(name).for_a_new_folder() for name in dict.fromkeys(names)]


def _first_split_of(suite: str | None, specs: list[Spec]) -> tuple[Spec, str]:
    """Find a suite's first split, and its spec. With no suite, it is the very first."""
    by_suite: dict[str, tuple[Spec, str]] = {}
    for spec in specs:
        for split in spec.splits:
            by_suite.setdefault(spec.suite_of(split), (spec, split))
    if suite is None:
        return next(iter(by_suite.values()))
    return by_suite[one_of("suite", suite, by_suite)]


def _places(fresh_shards: list[int]) -> Iterator[dict[str, int]]:
    for index in itertools.count():
        for shard in fresh_shards:
            yield {"shard": shard, "index": index}


def _fresh_row(spec: Spec, split: str, settings: Settings, place: dict[str, int]) -> PairRow:
    # A split's name seeds its rows, so this one keeps the stream apart from the benchmark.
    alias = f"fresh_{spec.suite_of(split)}_{place['shard']}"
    renderer = open_renderer(settings.engine, settings.samples)
    return make_row(spec, split, place["index"], settings, renderer, alias)


@dataclass
class EditCLEVRConfig(datasets.BuilderConfig):  # type: ignore[misc]
    engine: str = DEFAULT_ENGINE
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
        EditCLEVRConfig(name=name, version=_CACHE_VERSION) for name in _BY_CONFIG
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
        generators = []
        parents = {core: name for name, core in self._spec.subsets.items()}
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
        before = [thing.attributes for thing in pair.before.objects]
        after = [thing.attributes for thing in pair.after.objects]
        return self._spec.vocabulary.is_core(before, after)

    def _generate_examples(
        self, split: str, indices: tuple[int, ...]
    ) -> Iterator[tuple[int, PairRow]]:
        config = self.config
        asked = RenderOptions.checked(
            engine=config.engine, seed=config.seed, noise=config.noise, like_paper=config.like_paper
        )
        settings = choose_settings(self._spec, split, asked, known={})
        renderer = open_renderer(settings.engine, settings.samples)
        logger.info(f"Rendering with {renderer.description}.")
        for index in indices:
            yield index, make_row(self._spec, split, index, settings, renderer)

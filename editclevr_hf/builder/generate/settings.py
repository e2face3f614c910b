"""Choose each split's settings: what was asked for, else the folder's, else the defaults."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from editclevr_hf.arguments import one_of, whole_number
from editclevr_hf.data.manifest import Manifest, Settings
from editclevr_hf.errors import InputError
from editclevr_hf.render.engines import DEFAULT_ENGINE, engine_named
from editclevr_hf.specs.spec import CLEVRTEX, NOISES, Spec, share_probes


@dataclass(frozen=True)
class RenderOptions:
    """What the caller asked for. None, or False, leaves the choice to the folder."""

    engine: str | None = None
    seed: int | None = None
    samples: int | None = None
    noise: str | None = None
    noop_jitter: bool = False

    @classmethod
    def checked(
        cls,
        *,
        engine: str | None,
        seed: int | None,
        noise: str | None,
        like_paper: bool,
        samples: int | None = None,
        noop_jitter: bool = False,
    ) -> "RenderOptions":
        """Check the arguments of a public function, and spell out `like_paper`."""
        renderer = engine_named(DEFAULT_ENGINE if engine is None else engine)
        if samples is not None:
            samples = renderer.checked_samples(samples)
        if noise is not None:
            one_of("noise", noise, NOISES)
        if like_paper and noise == "fresh":
            raise InputError("the paper's frames share their noise: drop like-paper or fresh noise")
        if like_paper:
            noise, noop_jitter = "shared", True
        return cls(engine, whole_number("seed", seed), samples, noise, bool(noop_jitter))


@dataclass(frozen=True)
class KnownSplit:
    """A split that a folder holds, or has begun."""

    benchmark: str
    settings: Settings


def generated_splits(manifest: Manifest) -> dict[str, KnownSplit]:
    """List the splits that this package rendered, in the order of their specs."""
    known = {}
    for spec in manifest.present:
        stored = manifest.of(spec.benchmark)
        for name in spec.splits:
            settings = stored[name].settings if name in stored else None
            if isinstance(settings, Settings):
                known[name] = KnownSplit(spec.benchmark, settings)
    return known


def choose_settings(
    spec: Spec, split: str, asked: RenderOptions, known: Mapping[str, KnownSplit]
) -> Settings:
    """Fill in what was not asked for, from the known split that is most closely related."""
    related = _closest_first(spec, split, known)
    settings = [other.settings for other in related]
    of_pairs = [other.settings for other in related if other.benchmark != CLEVRTEX]
    closest = settings[0] if settings else Settings(DEFAULT_ENGINE)

    engine = asked.engine or closest.engine
    seed = closest.seed if asked.seed is None else asked.seed
    # A number of samples suits one engine only.
    samples = asked.samples or next(
        (other.samples for other in settings if other.engine == engine),
        engine_named(engine).default_samples,
    )
    if not spec.has_pairs:
        return Settings(engine, seed, samples, noise="fresh", spec=spec.digest_of(split))

    noise = asked.noise or (of_pairs[0].noise if of_pairs else spec.noise)
    jitter = _choose_jitter(spec, split, noise, asked, known.get(split), of_pairs)
    return Settings(engine, seed, samples, jitter, noise=noise, spec=spec.digest_of(split))


def _choose_jitter(
    spec: Spec,
    split: str,
    noise: str,
    asked: RenderOptions,
    own: KnownSplit | None,
    related: Sequence[Settings],
) -> bool:
    """Decide whether the camera and the lights move in the split's pairs without an edit."""
    if not spec.may_lack_edits(split):
        return False
    if asked.noop_jitter or spec.splits[split].jitter:
        return True
    if own and own.settings.noise == noise and own.settings.spec == spec.digest_of(split):
        return own.settings.noop_jitter
    if noise == "shared":
        return True  # or a no-edit pair would be one frame twice, and NED 0 for every model
    return any(other.noop_jitter for other in related if other.noise == noise)


def _closest_first(spec: Spec, split: str, known: Mapping[str, KnownSplit]) -> list[KnownSplit]:
    """Order the known splits by how closely each is related to this one."""

    def remoteness(name: str) -> tuple[bool, ...]:
        benchmark = known[name].benchmark
        same_benchmark = benchmark == spec.benchmark
        same_probes = share_probes(benchmark, spec.benchmark)
        closest_first = (
            same_benchmark and name == split,
            same_benchmark,
            same_probes and name == "train",
            same_probes,
            benchmark != CLEVRTEX,
        )
        return tuple(not holds for holds in closest_first)

    return [known[name] for name in sorted(known, key=remoteness)]


def require_no_new_mix(
    spec: Spec,
    split: str,
    settings: Settings,
    known: Mapping[str, KnownSplit],
    *,
    replaced: Collection[str],
    train_split: str | None,
) -> None:
    """Refuse an engine or a noise that differs from that of splits which are scored with this one.

    Those are its benchmark's splits. Also, EditCLEVR-Plus and EditCLEVR-Challenge are read with the
    probes of EditCLEVR's `train_split`. What the split would have had with no option is always
    allowed, so a folder that already mixes can grow.
    """
    inherited = choose_settings(spec, split, RenderOptions(), known)
    for name, other in known.items():
        same_benchmark = other.benchmark == spec.benchmark
        same_probes = share_probes(other.benchmark, spec.benchmark) and train_split in (name, split)
        if name in replaced or not (same_benchmark or same_probes):
            continue
        for option in ("engine", "noise"):
            wanted, held = getattr(settings, option), getattr(other.settings, option)
            if wanted not in (held, getattr(inherited, option)):
                raise InputError(
                    f"{name} has the {option} {held}, and rows with the {option} {wanted} would "
                    f"be scored together with it. Leave out the {option}, to take the folder's, "
                    "or build into another folder"
                )

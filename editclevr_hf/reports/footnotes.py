"""What a table must say about its figures: how they were scored, and which do not compare."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from editclevr_hf.results.benchmark import reduced_splits, why_not_the_benchmark
from editclevr_hf.results.comparability import why_invalid, why_seeds_not_comparable
from editclevr_hf.results.readouts import CEILING_NOTE, LINEAR, is_ceiling, readout_order
from editclevr_hf.results.result import Result
from editclevr_hf.results.seeds import SeedGroup


def representative(results: Sequence[Result]) -> Result:
    """Pick the result whose setting describes them all. True masks suit any matching."""
    predicted = [result for result in results if result.get("masks") == "predicted"]
    return (predicted or results)[0]


def setting_notes(models: Sequence[SeedGroup]) -> list[str]:
    """Say how the models were scored, and name them if that was not the same for all."""
    settings = {model.results[0].setting for model in models}
    if len(settings) == 1:
        return [f"Scoring: {settings.pop()}."]
    names_by_setting = defaultdict(list)
    for model in models:
        setting = model.results[0].setting
        if setting not in model.name:
            names_by_setting[setting].append(model.name)
    return [
        f"Scoring of {', '.join(names)}: {setting}." for setting, names in names_by_setting.items()
    ]


def comparability_footnotes(models: Sequence[SeedGroup], suite: str) -> dict[SeedGroup, str]:
    """Give a footnote to each model outside the largest set of comparable ones.

    Models share a footnote only if they are comparable with each other. Every ceiling gets one.
    """
    ceilings = [model for model in models if is_ceiling(model.results[0])]
    footnotes = _footnotes_among([model for model in models if model not in ceilings], suite)
    among_ceilings = _footnotes_among(ceilings, suite)
    for model in ceilings:
        footnotes[model] = f"{CEILING_NOTE} {among_ceilings.get(model, '')}".strip()
    return footnotes


def _footnotes_among(models: Sequence[SeedGroup], suite: str) -> dict[SeedGroup, str]:
    footnotes = {}
    for model in models:
        if fault := why_invalid(model.suites[suite][0]):
            footnotes[model] = f"Not comparable with any other: {fault}."
    valid = [model for model in models if model not in footnotes]
    # Of two sets of one size, that with the default probes goes without a footnote.
    valid.sort(key=lambda model: readout_order(model.results[0]))
    sets = _comparable_sets(valid, suite)
    set_by_footnote: dict[str, list[SeedGroup]] = {}
    for members in sets[1:]:
        footnote = f"Not comparable with {_conflict(members, sets[0], suite)}."
        while footnote in set_by_footnote:
            footnote += f" Nor with {_conflict(members, set_by_footnote[footnote], suite)}."
        set_by_footnote[footnote] = members
        footnotes |= dict.fromkeys(members, footnote)
    return footnotes


def _comparable_sets(models: Sequence[SeedGroup], suite: str) -> list[list[SeedGroup]]:
    """Divide models into sets whose members are all comparable, with the largest set first."""
    sets: list[list[SeedGroup]] = []
    # True masks suit any matching, so those models come last and join the largest set they can.
    for model in sorted(models, key=lambda model: model.suites[suite][0].matching is None):
        fitting = [members for members in sets if not _conflict([model], members, suite)]
        if fitting:
            max(fitting, key=len).append(model)
        else:
            sets.append([model])
    return sorted(sets, key=len, reverse=True)


def _conflict(ours: Sequence[SeedGroup], theirs: Sequence[SeedGroup], suite: str) -> str | None:
    """Name one of `theirs` that is not comparable with one of `ours`, and say why."""
    for model, other in itertools.product(ours, theirs):
        if reason := why_seeds_not_comparable(model.suites[suite], other.suites[suite]):
            return f"{other.name}: {reason}"
    return None


def paper_footnote(model: SeedGroup, suite: str) -> str | None:
    """Say what keeps a model's figures on a suite from standing beside the paper's."""
    for seed in model.suites[suite]:
        if reason := why_not_the_benchmark(seed):
            return f"Not the benchmark, and not comparable with the paper: {reason}."
    first, differences = model.suites[suite][0], []
    if first.matching == "iou":
        differences.append("iou matching")
    if first.result.get("probe", LINEAR) not in (LINEAR, "mlp"):
        differences.append(f"{first.result['probe']} probes")
    if is_ceiling(first.result):
        differences.append("probes that saw the held-out combinations")
    if reduced_splits(first):
        differences.append("fewer pairs")
    return f"Unlike the paper's rows, it uses {' and '.join(differences)}." if differences else None

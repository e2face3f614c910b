"""What a table must say about its figures: how they were scored, and which do not compare."""

from collections import defaultdict
from collections.abc import Sequence

from editclevr_hf.results.benchmark import reduced_splits, why_not_the_benchmark
from editclevr_hf.results.comparability import why_invalid, why_seeds_not_comparable
from editclevr_hf.results.result import Result
from editclevr_hf.results.seeds import SeedGroup


def representative(results: Sequence[Result]) -> Result:
    """Pick the result whose setting describes them all. True masks suit any matching."""
    predicted = [result for result in results if result.get("masks") == "predicted"]
    return (predicted or results)[0]


def setting_notes(models: Sequence[SeedGroup]) -> list[str]:
    """Say how the models were scored, and name them if that was not the same for all."""
    names_by_setting = defaultdict(list)
    for model in models:
        names_by_setting[model.results[0].setting].append(model.name)
    if len(names_by_setting) == 1:
        return [f"Scoring: {setting}." for setting in names_by_setting]
    return [
        f"Scoring of {', '.join(names)}: {setting}." for setting, names in names_by_setting.items()
    ]


def comparability_footnotes(models: Sequence[SeedGroup], suite: str) -> dict[SeedGroup, str]:
    """Give a footnote to each model outside the largest set of comparable ones."""

    def why_not(first: SeedGroup, second: SeedGroup) -> str | None:
        return why_seeds_not_comparable(first.suites[suite], second.suites[suite])

    footnotes = {}
    comparable_sets: list[list[SeedGroup]] = []
    for model in models:
        if fault := why_invalid(model.suites[suite][0]):
            footnotes[model] = f"Not comparable with any other: {fault}."
            continue
        for members in comparable_sets:
            if not any(why_not(model, member) for member in members):
                members.append(model)
                break
        else:
            comparable_sets.append([model])

    largest = max(comparable_sets, key=len, default=[])
    for model in models:
        if model in largest or model in footnotes:
            continue
        for member in largest:
            if reason := why_not(model, member):
                footnotes[model] = f"Not comparable with {member.name}: {reason}."
                break
    return footnotes


def paper_footnote(model: SeedGroup, suite: str) -> str | None:
    """Say what keeps a model's figures on a suite from standing beside the paper's."""
    for seed in model.suites[suite]:
        if reason := why_not_the_benchmark(seed):
            return f"Not the benchmark, and not comparable with the paper: {reason}."
    first, differences = model.suites[suite][0], []
    if first.matching == "iou":
        differences.append("iou matching")
    if reduced_splits(first):
        differences.append("fewer pairs")
    return f"Unlike the paper's rows, it uses {' and '.join(differences)}." if differences else None

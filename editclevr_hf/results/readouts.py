"""Tell how a result's vectors were read, and group the results of one model's vectors."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from editclevr_hf.results.description import Content
from editclevr_hf.results.result import Result

LINEAR, ADDITIVE, CEILING = "linear", "additive", "ceiling"
CEILING_NOTE = (
    "A ceiling's probes were also fitted on the held-out combinations, so it shows what the "
    "vectors hold, and is never ranked."
)


def is_ceiling(result: Content) -> bool:
    """Say whether a result's probes also saw the held-out combinations."""
    return result.get("probe_on") == "all"


def marked_name(name: str, result: Content) -> str:
    """Add to a model's name that its result is a ceiling, if it is."""
    return f"{name} ({CEILING})" if is_ceiling(result) else name


def readout_of(result: Content) -> str:
    """Name a result's readout: its probe, or "ceiling" for the linear probes' ceiling."""
    if result["probe"] == LINEAR and is_ceiling(result):
        return CEILING
    return marked_name(result["probe"], result)


def readout_order(result: Content) -> tuple[bool, bool]:
    """Return a key that sorts the default probes first, and ceilings last."""
    return is_ceiling(result), result.get("probe", LINEAR) != LINEAR


@dataclass
class ModelResults:
    """One model's results on the same pairs, by readout and then by layer, if it names one."""

    name: str
    by_readout: dict[str, dict[int | None, Result]] = field(default_factory=dict)

    @property
    def results(self) -> list[Result]:
        return [result for by_layer in self.by_readout.values() for result in by_layer.values()]

    @property
    def layers(self) -> list[int]:
        found = {layer for by_layer in self.by_readout.values() for layer in by_layer}
        return sorted(layer for layer in found if layer is not None)

    def result(self, readout: str, layer: int | None) -> Result | None:
        return self.by_readout.get(readout, {}).get(layer)


def group_by_model(results: Sequence[Result]) -> list[ModelResults]:
    """Group the results with probes that differ only in their layer and their readout.

    Of two results with the same layer and readout, such as with two values of C, the first counts.
    """
    models: dict[Hashable, ModelResults] = {}
    for result in sorted(results, key=readout_order):
        if "probe" not in result:
            continue
        name = _name_without_layer_or_readout(result)
        model = models.setdefault((name, _what_was_encoded(result)), ModelResults(name))
        model.by_readout.setdefault(readout_of(result), {}).setdefault(layer_of(result), result)
    _make_names_distinct(list(models.values()))
    return list(models.values())


def layer_of(result: Content) -> int | None:
    """Return the number of the layer that a result's vectors are from, if it records one."""
    layer = result["details"].get("layer")
    return layer if isinstance(layer, int) else None


def _name_without_layer_or_readout(result: Result) -> str:
    parts = [re.escape(result["probe"])]
    if is_ceiling(result):
        parts.append(CEILING)
    if layer_of(result) is not None:
        parts.append(f"layer ?{layer_of(result)}")
    return re.sub(rf"[-_ ](?:{'|'.join(parts)})(?![^\W_])", "", result["model"])


def _what_was_encoded(result: Result) -> str:
    """Describe a result's vectors, pairs and protocol, but for the layer and the readout."""
    details = dict(result["details"])
    if layer_of(result) is not None:
        details["layer"] = "any"
    digests = result["split_digests"]
    splits = {
        split: [digests.get(split), size]
        for split, size in result.used_splits.items()
        if split != "val"  # which changes no score
    }
    foreign = {facts["digest"] for facts in result["fitted_on"].values()} - set(digests.values())
    matching = result["matching"] if result["masks"] == "predicted" else None
    protocol = [result["task"], result["task_version"], result["protocol"], matching]
    pairs = sorted(result["columns"]["pair_id"])
    described = [details, result["seed"], protocol, splits, sorted(foreign), pairs]
    return json.dumps(described, sort_keys=True)


def _make_names_distinct(models: Sequence[ModelResults]) -> None:
    """Add to a name that repeats what sets the model apart: its matching, its seed or a number."""
    for key, wording in (("matching", "{} matching"), ("seed", "seed {}")):
        names = [model.name for model in models]
        values = [model.results[0][key] for model in models]
        variants = Counter(name for name, _ in set(zip(names, values, strict=True)))
        for model, value in zip(models, values, strict=True):
            if variants[model.name] > 1 and value is not None:
                model.name += f" ({wording.format(value)})"
    seen = Counter[str]()
    for model in models:
        seen[model.name] += 1
        if seen[model.name] > 1:
            model.name += f" ({seen[model.name]})"

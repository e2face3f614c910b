"""Upgrade a manifest as it is read, by writing out what its format leaves unsaid.

In formats 1 to 3:

- A built-in spec is not stored. It is the one in `frozen/`, whatever the built-in ones say.
- Settings that name no noise mean fresh noise. The noise that a stored spec names may have been
  overridden by an option, so it is the splits that tell it.
- Only a split called `val` is for validation. One called `validation` is a test suite.
- Each pair has edits of one kind, and `edits_per_pair` counts only those of factors.
- A spec's `first_release_columns` tells both its pair ids and its rows' format.
"""

from functools import cache
from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.specs.names import role_from_name
from editclevr_hf.specs.toml_files import read_toml

Keys = dict[str, Any]

_STANDARD = ("editclevr", "clevrtex")
_OF_PAIRS = ("editclevr", "editclevr_plus", "editclevr_tex")
_KINDS_BESIDE_FACTORS = {"move", "add", "remove", "viewpoint"}


@cache
def frozen_spec(benchmark: str) -> Keys:
    """Return the keys of the spec that a manifest means when it stores none."""
    keys = read_toml(Path(__file__).with_name("frozen") / f"{benchmark}.toml")
    return keys | {"standard": benchmark in _STANDARD}


def upgrade_manifest(manifest: Keys) -> Keys:
    """Return the manifest's JSON in the current format."""
    try:
        if manifest["format_version"] < 4:
            manifest = _from_formats_1_to_3(manifest)
        return manifest | {"specs": _with_main_spec(manifest["specs"])}
    except KeyError as error:
        raise InputError(f"it lacks {error}") from None
    except (AttributeError, TypeError):
        raise InputError("its splits or specs are not tables") from None


def _from_formats_1_to_3(manifest: Keys) -> Keys:
    specs, splits = {}, dict(manifest["splits"])
    for benchmark in (*_OF_PAIRS, "clevrtex"):
        held = [name for name, split in splits.items() if split["benchmark"] == benchmark]
        if not held:
            continue
        spec = dict(manifest.get("specs", {}).get(benchmark) or frozen_spec(benchmark))
        spec.setdefault("standard", spec.pop("first_release_columns", False))
        first = next((name for name in spec["splits"] if name in held), held[0])
        spec["noise"] = _noise_of(splits[first]["settings"])
        spec["splits"] = {
            name: _with_role(name, _with_one_kind(split)) for name, split in spec["splits"].items()
        }
        specs[benchmark] = spec
        if benchmark in _OF_PAIRS:
            for name in held:
                splits[name] = splits[name] | {"row_format": 1 if spec["standard"] else 2}
    return manifest | {"specs": specs, "splits": splits}


def _with_role(name: str, split: Keys) -> Keys:
    suite = split.get("suite")
    if role_from_name(name, suite) == "val" and name not in ("val", f"{suite}_val"):
        return split | {"role": "test"}
    return split


def _with_one_kind(split: Keys) -> Keys:
    _, most_edits = split.get("edits_per_pair", (1, 1))
    if most_edits > 1 and _KINDS_BESIDE_FACTORS.intersection(split.get("edits", ())):
        return split | {"one_kind_per_pair": True}
    return split


def _noise_of(settings: Keys) -> str:
    if settings["engine"] == "authors":
        return "shared"
    return str(settings.get("noise", "fresh"))


def _with_main_spec(specs: dict[str, Keys]) -> dict[str, Keys]:
    """Add EditCLEVR's spec beside other pairs. It stands for the folder, and tells its noise."""
    of_pairs = (*_OF_PAIRS, "editclevr_challenge")
    noises = [specs[benchmark]["noise"] for benchmark in of_pairs if benchmark in specs]
    if noises and "editclevr" not in specs:
        return specs | {"editclevr": frozen_spec("editclevr") | {"noise": noises[0]}}
    return specs

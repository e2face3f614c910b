"""Upgrade a manifest as it is read, by writing out what its format leaves unsaid.

Manifests of formats 1 to 3 store no built-in spec. They mean the ones in `frozen/`, whatever the
built-in ones say. Settings that name no noise mean fresh noise. And the noise that a stored spec
names may have been overridden by an option, so it is the splits that tell it.
"""

from functools import cache
from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.specs.names import role_from_name
from editclevr_hf.specs.tables import read_toml

_WITH_FIRST_RELEASE_COLUMNS = ("editclevr", "clevrtex")
_OF_PAIRS = ("editclevr", "editclevr_plus", "editclevr_tex")


@cache
def frozen_spec(benchmark: str) -> dict[str, Any]:
    """Return the keys of the spec that a manifest means when it stores none."""
    keys = read_toml(Path(__file__).with_name("frozen") / f"{benchmark}.toml")
    return keys | {"first_release_columns": benchmark in _WITH_FIRST_RELEASE_COLUMNS}


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the manifest's JSON with a spec for each benchmark, which states its rows' noise."""
    try:
        return manifest | {"specs": _specs_of(manifest)}
    except KeyError as error:
        raise InputError(f"it lacks {error}") from None
    except (AttributeError, TypeError):
        raise InputError("its splits or specs are not tables") from None


def _specs_of(manifest: dict[str, Any]) -> dict[str, dict[str, Any]]:
    specs, splits = dict(manifest.get("specs", {})), manifest["splits"]
    for benchmark in (*_OF_PAIRS, "clevrtex"):
        held = [name for name, split in splits.items() if split["benchmark"] == benchmark]
        if held:
            spec = specs.get(benchmark) or frozen_spec(benchmark)
            first = next((name for name in spec["splits"] if name in held), held[0])
            if manifest["format_version"] < 4:
                spec = _with_stated_roles(spec)
            specs[benchmark] = spec | {"noise": _noise_of(splits[first]["settings"])}
    # EditCLEVR's spec stands for the folder, so it tells the noise of other pairs too.
    noises = [specs[benchmark]["noise"] for benchmark in _OF_PAIRS if benchmark in specs]
    if noises and "editclevr" not in specs:
        specs["editclevr"] = frozen_spec("editclevr") | {"noise": noises[0]}
    return specs


def _with_stated_roles(spec: dict[str, Any]) -> dict[str, Any]:
    """Write down that a split called `validation`, or the like, is a test split in these formats."""
    splits = {}
    for name, split in spec["splits"].items():
        suite = split.get("suite")
        if role_from_name(name, suite) == "val" and name not in ("val", f"{suite}_val"):
            split = split | {"role": "test"}
        splits[name] = split
    return spec | {"splits": splits}


def _noise_of(settings: dict[str, Any]) -> str:
    if settings["engine"] == "authors":
        return "shared"
    return str(settings.get("noise", "fresh"))

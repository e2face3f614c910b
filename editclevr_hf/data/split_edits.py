"""State the edits of splits in a dataset's description, which `datasets` keeps beside its rows.

A model's prompt depends on all the edits that a split may have, and a row shows only its own.
"""

import json
import re
from collections.abc import Iterable, Mapping

from editclevr_hf.language.prompts import changes_prompt, edits_for_prompt
from editclevr_hf.specs.spec import Spec

_INTRODUCTION = "Edits by split or suite: "
_STATEMENT = re.compile(rf"^{_INTRODUCTION}(\{{.*\}})$", re.MULTILINE)


def state_edits(edits: Mapping[str, Iterable[str]]) -> str:
    """Return a description that gives the `edits` of these splits or suites."""
    return _INTRODUCTION + json.dumps({name: list(names) for name, names in edits.items()})


def card_entries(spec: Spec, config: str) -> dict[str, str]:
    """Return what a config's `dataset_info` gains: nothing, unless its edits change the prompt."""
    if not spec.has_pairs:
        return {}
    parents = {core: split for split, core in spec.subsets.items()}
    splits = [parents.get(part, part) for part in spec.parts_named(config)]
    edits = {split: edits_for_prompt(spec, split) for split in splits}
    prompts = {changes_prompt(spec.factors, names) for names in edits.values()}
    if prompts <= {changes_prompt(spec.factors)}:
        return {}
    return {"description": state_edits(edits)}


def stated_edits(description: str) -> dict[str, tuple[str, ...]]:
    """Read the edits by split or suite. Datasets that were joined have a statement each."""
    edits: dict[str, tuple[str, ...]] = {}
    for statement in _STATEMENT.findall(description):
        for name, names in json.loads(statement).items():
            edits[name] = tuple(dict.fromkeys([*edits.get(name, ()), *names]))
    return edits

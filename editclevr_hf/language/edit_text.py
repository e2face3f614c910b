"""Join the clauses of a pair's edits into an instruction and a caption."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random

from editclevr_hf.edits.registry import grouped_by_kind
from editclevr_hf.edits.viewpoint import VIEWPOINT
from editclevr_hf.edits.wording import Clause, EditedScene
from editclevr_hf.language.referring import Referrer
from editclevr_hf.language.wording import choose
from editclevr_hf.scenes.edits import MOVE, REMOVE, EditRecord


def edit_text(scene: EditedScene, edits: Sequence[EditRecord], rng: Random) -> tuple[str, str]:
    """Return the instruction and the caption. Objects are named as they are before the edit."""
    count = scene.count
    displaced = {edit.object for edit in edits if edit.kind in (MOVE, REMOVE)}
    scene = replace(
        scene,
        landmarks=[index for index in range(count) if index not in displaced],
        orbits=any(edit.kind == VIEWPOINT for edit in edits),
    )
    referrer = Referrer(scene.before[:count], scene.places_before[:count], scene.axes)

    @cache  # an object keeps its name throughout
    def refer(index: int) -> str:
        # A later clause should not seem to mean an object that an earlier one has changed.
        others_after = [kind for other, kind in enumerate(scene.after) if other != index]
        return referrer.refer(rng, index, others_after).words

    clauses: list[Clause] = []
    for kind, records in grouped_by_kind(edits):
        clauses += kind.clauses(records, scene, refer)
    instructions = [choose(rng, clause.instructions).format(**clause.gaps) for clause in clauses]
    captions = [choose(rng, clause.captions).format(**clause.gaps) for clause in clauses]
    return _sentence(instructions), f"{_sentence(captions)}."


def _sentence(parts: Sequence[str]) -> str:
    *earlier, last = parts
    text = f"{', '.join(earlier)}, and {last}" if earlier else last
    return text[0].upper() + text[1:]

"""What the conformance suites of edits and of worlds share."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
from support import stored_rows

import editclevr_hf as ec
from editclevr_hf.data.references import read_truth
from editclevr_hf.edits.registry import EDIT_KINDS, EDIT_TAGS
from editclevr_hf.specs.spec import spec_from_json
from editclevr_hf.specs.worlds import WORLDS, world_from_json
from editclevr_hf.tasks.changes.judging import as_reply, true_changes


@contextmanager
def registered(toy):
    """Register a toy's world or edit, and forget it afterwards."""
    with mock.patch.dict(EDIT_KINDS), mock.patch.dict(EDIT_TAGS), mock.patch.dict(WORLDS):
        toy.register()
        yield
    spec_from_json.cache_clear()
    world_from_json.cache_clear()


class Knower:
    """A vision-language model that knows each pair by its after frame. It keeps its prompts."""

    def __init__(self, folder):
        spec = ec.Spec.load(folder)
        self.prompts, self._replies = set(), {}
        for split in spec.test_splits:
            for row in stored_rows(folder, split):
                claims = true_changes(read_truth(row, spec.vocabulary), spec.vocabulary)
                self._replies[row["image_after"].tobytes()] = as_reply(claims)

    def __call__(self, images, prompt):
        self.prompts.add(prompt)
        return self._replies[np.asarray(images[1]).tobytes()]

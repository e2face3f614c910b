"""lmms-eval asks in the words of `ask`, even where a kind of edit adds a line to them."""

import pytest
import yaml
from conformance.pair_benchmarks import registered
from datasets import load_dataset
from toys import toy_edit

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source
from editclevr_hf.integrations.lmms_eval import changes
from editclevr_hf.integrations.lmms_eval.task_files import write_task_files
from editclevr_hf.tasks.changes.task import TASK


@pytest.mark.slow
def test_every_pair_of_a_split_gets_the_prompt_lines_of_all_its_kinds(tmp_path):
    folder = tmp_path / "data"
    with registered(toy_edit):
        splits = {"test": {"size": 2, "edits": ["dim", "color"]}}
        ec.build(folder, spec=ec.Spec(resolution=(96, 72), splits=splits), workers=1)
        [path] = write_task_files(folder, tmp_path / "tasks")
        task = yaml.safe_load(path.read_text())
        options = task["lmms_eval_specific_kwargs"]["default"]
        asked = TASK.requests(open_source(folder), None).prompts
        docs = load_dataset(task["dataset_path"], task["dataset_name"], split=task["test_split"])
        assert {doc["edits"][0]["kind"] for doc in docs} == {"dim", "attribute"}
        for doc in docs:
            [prompt] = asked[doc["pair_id"]].values()
            assert toy_edit.DimKind.prompt_line in prompt.text
            assert changes.prompt(doc, options) == prompt.text

"""The VQA report: a table for each variant, and the paper's two plots."""

import io
from collections import defaultdict
from collections.abc import Sequence

from editclevr_hf.reports import vqa_plots
from editclevr_hf.scoring.answers.scores import COOD_SUITE
from editclevr_hf.scoring.printing import invalid_count
from editclevr_hf.scoring.results import Result
from editclevr_hf.scoring.tables import ABSENT, markdown_table, markdown_text, with_interval
from editclevr_hf.specs.spec import QUESTIONS, built_in

_HEADER = [
    "Model",
    "ID",
    "COOD",
    "Gap",
    "ID invalid",
    "COOD invalid",
    "ID CE",
    "COOD CE",
    "Steps",
    "GFLOPs a step",
]


def vqa_files(results: Sequence[Result], signature: str) -> dict[str, bytes]:
    """`vqa.md` and its pictures, by name. Other data or other sizes get a section of their own."""
    groups = defaultdict(list)
    for result in results:
        groups[result["dataset_digest"], *sorted(set(result["split_sizes"].values()))].append(
            result
        )
    blocks, files = ["# CLEVRTex compositional VQA results"], {}
    for number, ((digest, *sizes), group) in enumerate(groups.items(), start=1):
        blocks += [
            f"## Dataset {markdown_text(digest)}",
            f"Engine {markdown_text(group[0]['engine'])}, {' or '.join(map(str, sizes))} images a "
            "split. Accuracy has its 95% interval, resampled by image. Invalid replies hold no "
            "answer or several, and count as wrong. CE is cross-entropy.",
        ]
        suites = [suite for suite in built_in(QUESTIONS).suites if suite != COOD_SUITE]
        panels = {suite: [one for one in group if suite in one.suites] for suite in suites}
        panels = {suite: members for suite, members in panels.items() if members}
        cood_only = [one for one in group if list(one.suites) == [COOD_SUITE]]
        for suite, members in (panels | ({"COOD alone": cood_only} if cood_only else {})).items():
            rows = [_row(result, suite) for result in members]
            blocks += [f"### {suite}", markdown_table([_HEADER, *rows])]
        drawings = {"id_against_cood": vqa_plots.id_against_cood} if panels else {}
        if any(result["details"].get("curve") for result in group):
            drawings["accuracy_against_compute"] = vqa_plots.accuracy_against_compute
        for name, draw in drawings.items():
            file, buffer = f"{name}{f'_{number}' if number > 1 else ''}.png", io.BytesIO()
            draw(panels).savefig(buffer, dpi=100, metadata={"Comment": signature})
            files[file] = buffer.getvalue()
            blocks.append(f"![{name.replace('_', ' ')}]({file})")
    return {"vqa.md": "\n\n".join([*blocks, signature]).encode(), **files}


def _row(result: Result, suite: str) -> list[str]:
    gap = result["gaps"].get(f"{suite} to {COOD_SUITE}", {}).get("accuracy")
    cells = [with_interval(vqa_plots.accuracy(result, name)) for name in (suite, COOD_SUITE)]
    invalid = [
        invalid_count(result, s) if s in result.suites else ABSENT for s in (suite, COOD_SUITE)
    ]
    training = [ABSENT] * 4
    if curve := result["details"].get("curve"):
        training = [f"{curve[-1][f'{role}_cross_entropy']:.3f}" for role in ("id", "cood")]
        training += [f"{curve[-1]['step']:,}", f"{result['details']['flops_per_step'] / 1e9:.1f}"]
    return [result["model"], *cells, with_interval(gap, "+"), *invalid, *training]

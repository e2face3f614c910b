"""The VQA report: a table for each variant, and the paper's two plots."""

import io
from collections.abc import Sequence

from editclevr_hf.reports import vqa_plots
from editclevr_hf.results.printing import invalid_count
from editclevr_hf.results.result import Result
from editclevr_hf.results.text import ABSENT, markdown_table, markdown_text, with_interval
from editclevr_hf.specs.spec import QUESTIONS, built_in
from editclevr_hf.tasks.vqa.scores import COOD_SUITE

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
    blocks, files = ["# CLEVRTex compositional VQA results"], {}
    for number, group in enumerate(_groups(results), start=1):
        digests = [markdown_text(d) for d in dict.fromkeys(one["dataset_digest"] for one in group)]
        sizes = _sizes(group[0])
        blocks += [
            f"## Dataset{'s' * (len(digests) > 1)} {', '.join(digests)}",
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


def _groups(results: Sequence[Result]) -> list[list[Result]]:
    """Variants that were built apart stay together, as long as no split differs between them."""
    known = [result.get("split_digests", {}) for result in results]
    groups: list[list[Result]] = []
    digests_by_group: list[dict[str, str]] = []
    for result in results:
        own = result.get("split_digests") or result.scored_digests(known) or {}
        own = own or {"dataset": result["dataset_digest"]}
        for group, digests in zip(groups, digests_by_group, strict=True):
            agreements = {own[split] == digests[split] for split in own.keys() & digests}
            alike = result["engine"] == group[0]["engine"] and _sizes(result) == _sizes(group[0])
            if alike and agreements == {True}:
                group.append(result)
                digests |= own
                break
        else:
            groups.append([result])
            digests_by_group.append(dict(own))
    return groups


def _sizes(result: Result) -> list[int]:
    return sorted(set(result["split_sizes"].values()))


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

"""Score a file of replies that say what changed."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.language.prompts import CHANGES
from editclevr_hf.results.result import Result
from editclevr_hf.specs.spec import PAIRS
from editclevr_hf.tasks.changes.evaluate_module import reply_in
from editclevr_hf.tasks.changes.judging import judge_reply
from editclevr_hf.tasks.ids import require_ids
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.pairs.selection import Selection
from editclevr_hf.tasks.pairs.summary import ScoredPair, one_of_each_cause, summarize
from editclevr_hf.tasks.reply_columns import PAIR_ID, REPLY_COLUMNS
from editclevr_hf.tasks.reply_tables import header_of, id_of, read_records

CAUSES = ("unparsed", "false alarm", "change missed", "change misread")
_CHARACTERS_SHOWN = 2000


def score_changes(path: Path, source: Source, limits: Limits | None = None) -> Result:
    """Score each split that the file touches. It must answer that split, or its limit, whole."""
    with error_context(str(path)):
        header, entries = header_of(path), _read(path)
    counts = header.limits | limits_by_split(limits, source.manifest, PAIRS)
    pairs = Selection(source, counts, masks=False)
    cases, replies = pairs.askable, dict(entries)
    splits = {case.split for name, case in cases.items() if name in replies}
    header.require_tie(source, PAIRS, splits)
    require_ids([name for name, _ in entries], {k: v.split for k, v in cases.items()}, pairs.known)
    judged = []
    for name in sorted(cases.keys() & replies.keys()):
        scores = judge_reply(replies[name], cases[name].truth, cases[name].vocabulary)
        judged.append(ScoredPair(cases[name], scores, _cause(scores)))
    if not judged:
        raise InputError(f"{path} holds no reply about a test pair")
    figures, stored = summarize(judged, pairs.specs), source.manifest.splits
    return Result.stamped(
        PAIRS,
        source,
        task=CHANGES,
        model=header.model,
        details=header.details,
        engine=" + ".join(sorted({stored[split].settings.engine for split in splits})),
        noise=" + ".join(sorted({stored[split].settings.noise for split in splits})),
        tied_by="digest" if header.digests else "pair ids",
        limits=pairs.limits,
        split_sizes={name: 0 for spec in pairs.specs for name in spec.test_splits}
        | Counter(one.case.split for one in judged),
        left_out=sorted(name for name, case in pairs.chosen.items() if case.masks_suspect),
        **figures,
        gallery=[
            {
                "pair_id": name,
                "split": one.case.split,
                "cause": one.cause,
                "reply": replies[name][:_CHARACTERS_SHOWN],
            }
            for name, one in one_of_each_cause(judged, CAUSES, list(figures["suites"])).items()
        ],
    )


def _read(path: Path) -> list[tuple[str, str]]:
    entries = []
    for record in read_records(path):
        name = id_of(record, PAIR_ID)
        if name is None or not any(column in record for column in (*REPLY_COLUMNS, "changes")):
            raise InputError(
                f"expected the columns pair_id and reply, not: {', '.join(record):.200}"
            )
        if name:
            with error_context(f"pair {name:.80}"):
                entries.append((name, reply_in(record).encode(errors="replace").decode()))
        elif any(str(record.get(column) or "").strip() for column in REPLY_COLUMNS):
            raise InputError("a reply has no pair_id")
    return entries


def _cause(scores: Mapping[str, float]) -> str | None:
    faults = (
        scores["unparsed"],
        scores.get("false_alarm"),
        scores.get("change_detected") == 0,
        scores.get("change_exact") == 0,
    )
    return next((cause for cause, fault in zip(CAUSES, faults, strict=True) if fault), None)

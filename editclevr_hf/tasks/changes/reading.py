"""Find the one list of changes in a reply. Nothing is guessed, and the time is linear."""

import re
from typing import Any

from editclevr_hf.language.lexicon import lexicon_of, words_of
from editclevr_hf.scenes.world import Factors
from editclevr_hf.tasks.changes.claims import UNSTATED, Claim, Report
from editclevr_hf.tasks.changes.entries import field_of, has_field, read_entry
from editclevr_hf.tasks.changes.explanations import contradicts
from editclevr_hf.tasks.changes.sentences import read_sentences
from editclevr_hf.tasks.reading.json_blocks import Block, blocks_in, parse_block, with_json_hidden
from editclevr_hf.tasks.reading.reader import Reader
from editclevr_hf.tasks.reading.statements import Statement, Unreadable, last_word, refuses

_ANSWER_KEYS = ("finalanswer", "answer", "result", "response", "output")
_MEANT_AS_AN_ANSWER = re.compile("change|attribute", re.IGNORECASE)
_BLANK_FORM = re.compile(r"""attribute["']: ["']\.\.\.["']|\[ ?\.\.\. ?\]""")
_MAX_NESTING = 8


def read_changes(reply: str, factors: Factors) -> Report | None:
    """Return what a reply reports, or None if it cannot be read."""
    return _ChangeReader(factors).read(reply)


class _ChangeReader(Reader[Report]):
    def __init__(self, factors: Factors) -> None:
        self._lexicon = lexicon_of(factors)

    def read_sentences(self, text: str) -> Report | None:
        return read_sentences(_without_blank_forms(text), self._lexicon)

    def can_replace(self, answer: Report) -> bool:
        # "Actually, only the cube changed" adds nothing to a list that says how it changed.
        return all(claim.attribute != UNSTATED for claim in answer.claims)

    def read_json(self, text: str) -> Report | None:
        statements: list[Statement[Report]] = []
        unlisted: list[Claim] = []  # entries outside any list, which make up one answer
        empty_lists: list[Statement[Report]] = []  # as in "Added: []", beside a fuller answer
        end = 0
        for block in blocks_in(text):
            try:
                found = self._read_block(block, text)
            except Unreadable:
                statements.append(Statement(None, block.lead_in))
                continue
            if found is None:
                continue
            end = block.end
            if isinstance(found, Claim):
                unlisted.append(found)
            elif block.text == "[]":
                empty_lists.append(Statement(found, block.lead_in))
            else:
                statements.append(Statement(found, block.lead_in))
        if unlisted:
            statements.append(Statement(Report(tuple(sorted(unlisted))), ""))
        if not statements and not empty_lists:
            return None
        report = last_word(statements or empty_lists)
        if contradicts(text[end:], report, self._lexicon):
            raise Unreadable
        if not report.claims and refuses(with_json_hidden(text)):
            raise Unreadable  # "I cannot see the images, so the list is empty"
        return report

    def _read_block(self, block: Block, text: str) -> Report | Claim | None:
        """Return a block's changes, or None if it is about something else, such as the objects."""
        if _is_blank_form(block.text):
            return None
        try:
            document = parse_block(block.text)
        except Unreadable:
            if _MEANT_AS_AN_ANSWER.search(block.text):
                raise
            return None
        if document == [] and (block.text != "[]" or not _ends_its_line(block, text)):
            return None  # more likely a checkbox than an answer
        if has_field(document, "attribute"):
            return read_entry(document, self._lexicon)
        return self._read_document(document)

    def _read_document(self, document: Any) -> Report | None:
        for _ in range(_MAX_NESTING):
            if isinstance(document, str):  # {"answer": "The cube moved."}
                return self._read_text(document)
            if has_field(document, "changes"):
                if any(has_field(value, "changes") for value in document.values()):
                    raise Unreadable  # a second list is nested beside the first
                return self._read_entries(field_of(document, "changes"))
            if has_field(document, "attribute") or _is_list_of_changes(document):
                return self._read_entries(document)
            document = _wrapped_in(document)
        return None

    def _read_entries(self, entries: Any) -> Report:
        if isinstance(entries, str):
            return self._read_text(entries)
        if isinstance(entries, dict):
            entries = [entries]
        if not isinstance(entries, list):
            raise Unreadable
        if entries and all(isinstance(entry, str) for entry in entries):
            return self._read_text("\n".join(entries))
        return Report(tuple(sorted(read_entry(entry, self._lexicon) for entry in entries)))

    def _read_text(self, text: str) -> Report:
        report = self.read_passage(text)
        if report is None:
            raise Unreadable
        return report


def _is_blank_form(block: str) -> bool:
    """Tell whether a block only repeats the prompt's form, with "..." for what is to be filled."""
    return bool(_BLANK_FORM.search(block)) and block.count("attribute") <= 1


def _without_blank_forms(text: str) -> str:
    """Drop each copy of the prompt's form, whose words would read as "the colour changed"."""
    kept, end = [], 0
    for block in blocks_in(text):
        kept += [block.lead_in, "\n" if _is_blank_form(block.text) else block.text]
        end = block.end
    return "".join([*kept, text[end:]])


def _ends_its_line(block: Block, text: str) -> bool:
    following = text[block.end : block.end + 10].partition("\n")[0]
    return not words_of(following)


def _is_list_of_changes(document: Any) -> bool:
    if not isinstance(document, list):
        return False
    return not document or any(has_field(entry, "attribute") for entry in document)


def _wrapped_in(document: Any) -> Any:
    """Return what {"answer": X}, {"data": {...}} or [{...}] wraps, and otherwise None."""
    if isinstance(document, dict):
        for key in _ANSWER_KEYS:
            if key in document:
                return document[key]
        document = list(document.values())
    if isinstance(document, list) and len(document) == 1 and isinstance(document[0], dict):
        return document[0]
    return None

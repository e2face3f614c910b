"""Check the prose that follows a reply's JSON against that JSON."""

from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.move import MOVED, POSITION
from editclevr_hf.edits.remove import REMOVED
from editclevr_hf.language.lexicon import Lexicon
from editclevr_hf.tasks.changes.claims import MAX_CLAIMS, UNSTATED, Claim, Report
from editclevr_hf.tasks.changes.clauses import sentences_of
from editclevr_hf.tasks.changes.letters import Letter, has_any
from editclevr_hf.tasks.changes.sentences import Prose
from editclevr_hf.tasks.changes.tokens import letters_of, tokens_of
from editclevr_hf.tasks.reading.statements import Unreadable

_MORE = ("also", "too", "as_well", "additionally", "alternatively")


def contradicts(text: str, report: Report, lexicon: Lexicon) -> bool:
    """Tell whether the prose after a reply's JSON gives another answer, or adds to it.

    Such prose mostly explains. So a sentence that is not understood counts only if it names an
    object or a value, and says "also", or offers an alternative.
    """
    prose = Prose(lexicon)
    for sentence in sentences_of(text):
        tokens = tokens_of(sentence, lexicon)
        letters = letters_of(tokens)
        if Letter.CAMERA in letters and Letter.LOOKS in letters:
            continue  # "The sphere looks darker, but that is just the light"
        try:
            prose.add_sentence(sentence)
        except Unreadable:
            says_also = any(token.text in _MORE for token in tokens)
            may_be_harmless = has_any(letters, Letter.SAME, Letter.CAMERA)  # "also unchanged"
            offers_more = (says_also and not may_be_harmless) or tokens[0].text == "or"
            if offers_more and Letter.VALUE in letters:
                return True
    prose.subjects = [subject for subject in prose.subjects if subject.changes]
    if report.claims and prose.nothing_changed and not prose.claims():
        return True
    reported = set(report.claims[:MAX_CLAIMS])
    definite = {claim for claim in prose.claims() if claim.object and not claim.implied}
    return any(not any(_restates(claim, other) for other in reported) for claim in definite)


def _restates(claim: Claim, reported: Claim) -> bool:
    known = dict(reported.object)
    for factor, value in claim.object:
        if known.get(factor, value) != value and (factor, value) != _change(reported):
            return False
    if claim.attribute == UNSTATED:
        return True
    if _change(claim) == (POSITION, MOVED) and reported.value in (ADDED, REMOVED):
        return True  # "it is now behind the cube"
    is_open = UNSTATED in (claim.value, reported.value)
    agrees = claim.value.startswith(reported.value)  # so does "larger" with "large"
    return claim.attribute == reported.attribute and (is_open or agrees)


def _change(claim: Claim) -> tuple[str, str]:
    return claim.attribute, claim.value

"""Take one clause apart into its subject and what it says of it. `letters.py` has the letters."""

import re
from dataclasses import dataclass

from editclevr_hf.language.lexicon import Lexicon
from editclevr_hf.tasks.changes.claims import HEDGED
from editclevr_hf.tasks.changes.letters import Letter
from editclevr_hf.tasks.changes.tokens import Token, letters_of, tokens_of
from editclevr_hf.tasks.reading.statements import Unreadable

MAX_LETTERS = 150  # the patterns backtrack, so a longer clause is not read

NAME = "(?:H?(?:N?V++N?|N++)s?)"  # "red cube", "red object", "one of the cubes"
_FRAME = re.compile("[OTQp]?[AD]?#?(?:[123]?W[12]?|[123])|n")  # "from the first image", "now"
# "to the left of the sphere", "between the cube and the cone", "from the right", "on a gray floor"
_PLACE = re.compile(
    f"[OT]?[AD]?S*+Q[AD]?R?S*+(?:V*+K|{NAME})?|[AD]?V*+K|[OT]D?S++|D?S++(?![VN])|S++"
)
_BETWEEN = re.compile(f"Q[AD]?{NAME}(&[AD]?{NAME})")
_AMOUNT = re.compile("T?#++u|N#")  # "by 20 degrees", "object 1"
_WITH_THE_SAME = re.compile("p?D?=F(?:[,&]F)*")  # "became a sphere of the same size"
_PADDING = re.compile("[,:;^Z~Ropt#Y]")
_SUBJECTS = re.compile(f"I|{NAME}(?:&[AD]?{NAME})*")
_ONE_SUBJECT = re.compile(f"[AD]?{NAME}")


@dataclass(frozen=True)
class Parts:
    """A clause without its places and padding. "There is a new cube" has the lead hBAE."""

    lead: list[Token]
    subjects: list[list[Token]]  # none if it has no subject, or only "it"
    rest: list[Token]


def without(pattern: re.Pattern[str], tokens: list[Token], group: int = 0) -> list[Token]:
    """Drop the tokens whose letters a pattern matches."""
    kept, start = [], 0
    for match in pattern.finditer(letters_of(tokens)):
        kept += tokens[start : match.start(group)]
        start = match.end(group)
    return kept + tokens[start:]


def without_places(tokens: list[Token]) -> list[Token]:
    """Drop the words that say in which frame, where, and by how much."""
    tokens = without(_FRAME, tokens)
    if any(token.text == "between" for token in tokens):
        tokens = without(_BETWEEN, tokens, group=1)
    return without(_PLACE, without(_AMOUNT, tokens))


def without_what_stays(tokens: list[Token]) -> list[Token]:
    """Drop "of the same size" and "in the same place"."""
    return without(_WITH_THE_SAME, tokens)


def parts_of(tokens: list[Token]) -> Parts:
    """Find a clause's subjects: the first objects that it names."""
    tokens = without(_PADDING, _with_commas_as_and(without_places(tokens)))
    match = _SUBJECTS.search(letters_of(tokens))
    if not match:
        return Parts([], [], tokens)
    subjects: list[list[Token]] = [[]]
    for token in tokens[match.start() : match.end()]:
        if token.letter == Letter.AND:
            subjects.append([])
        else:
            subjects[-1].append(token)
    if match[0] == "I":
        return Parts([], [], tokens[: match.start()] + tokens[match.end() :])
    return Parts(tokens[: match.start()], subjects, tokens[match.end() :])


def values_in(tokens: list[Token]) -> dict[str, str]:
    """Return the values that tokens name, by factor. Two values of one factor are HEDGED."""
    values: dict[str, str] = {}
    for token in tokens:
        if token.letter == Letter.VALUE:
            is_another = values.get(token.attribute, token.value) != token.value
            values[token.attribute] = HEDGED if is_another else token.value
    return values


def description_in(tokens: list[Token]) -> dict[str, str]:
    """Return the values of one object, unlike those of "the red blue cube"."""
    values = values_in(tokens)
    if HEDGED in values.values():
        raise Unreadable
    return values


def read_description(text: str, lexicon: Lexicon) -> dict[str, str]:
    """Read "the red cube on the left" as {"color": "red", "shape": "cube"}."""
    tokens = tokens_of(text, lexicon)
    if len(tokens) > MAX_LETTERS:
        raise Unreadable
    # An unknown word is harmless here, since the entry's other fields hold its claim.
    tokens = without(re.compile("[?,:Rp#FE]"), without_places(tokens))
    if not _ONE_SUBJECT.fullmatch(letters_of(tokens)):
        raise Unreadable
    return description_in(tokens)


def _with_commas_as_and(tokens: list[Token]) -> list[Token]:
    """Tell the comma of "a cube, a sphere" from that of "a small, red cube"."""
    letters = letters_of(tokens)
    result = list(tokens)
    for comma in re.finditer("(?<=[VNs]),(?=[AD]?(V*N?))", letters):
        follows_a_noun = tokens[comma.start() - 1].is_noun or letters[comma.start() - 1] == "s"
        if follows_a_noun and any(token.is_noun for token in tokens[slice(*comma.span(1))]):
            result[comma.start()] = Token(Letter.AND)
    return result

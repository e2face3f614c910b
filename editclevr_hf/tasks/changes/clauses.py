"""Cut prose into sentences, and a sentence's tokens into clauses. `letters.py` has the letters."""

import re
from collections.abc import Iterator

from editclevr_hf.tasks.changes.letters import Letter
from editclevr_hf.tasks.changes.markdown import as_plain_lines
from editclevr_hf.tasks.changes.tokens import Token, letters_of

_END_OF_SENTENCE = re.compile(r"(?<=[.!?])(?=[\s*\"'])")
_LIST_ITEM = re.compile(r"\s*[-*\u2022] ")
_OPENING_WORD = re.compile(r"^\W*no[,:]", re.IGNORECASE)  # "No, nothing changed"
_LONGEST_HEADING = 100

_SEPARATORS = ",:&x;^Z"
_VERB = re.compile("[BbLCEw=!]|K[?]")  # the second as in "the camera orbited"
_NEITHER = re.compile("!D?[VN]+s?")  # "neither the cube", before "nor"
_LABEL = re.compile("[CEF=NsDR]+")  # "Removed:", "Changed objects:"
_NO_CHANGE = ("!", "=", "!C")  # after a label: "none", "unchanged", "no change"
_REMARK = re.compile("[^V]*[~?][^V]*")  # "After comparing the images,"
_LISTED_VERB = re.compile("[CEF]+")  # the "moved" of "nothing was added, removed or moved"
_ENDS_IN_AN_OBJECT = re.compile("[AD][VN]++$")
_VALUE_IN_A_FRAME = re.compile("n?A?V+D?[12]W?|nA?V+")  # "blue in the second image"


def sentences_of(text: str) -> Iterator[str]:
    """Yield the sentences. An item of a list gets its heading: "Removed: the red cube"."""
    heading = ""
    lines = as_plain_lines(text)
    for line in lines:
        words = line.strip(" \t*_#`")
        if not words:
            continue
        is_item = bool(_LIST_ITEM.match(line))
        *sentences, last = _END_OF_SENTENCE.split(line)
        if words.endswith(":") and len(last) <= _LONGEST_HEADING:
            yield from sentences
            heading = last
            continue
        first, *others = [*sentences, last]
        yield f"{heading} {_OPENING_WORD.sub('', first.lstrip(' -'))}"
        yield from others
        if not is_item:
            heading = ""
    if heading and "".join(lines).rstrip(" \t*_#`").endswith(":"):
        yield heading


def clauses_of(tokens: list[Token]) -> list[list[Token]]:
    """Group a sentence's tokens into clauses, which mostly have one verb each.

    "The cube moved and the ball vanished" has two, and "the cube turned red and shiny" has one.
    A clause keeps the separator that it starts with.
    """
    pieces = _pieces(tokens)
    letters = [letters_of(piece).lstrip(_SEPARATORS) for piece in pieces]
    verbs = [bool(_VERB.search(piece)) for piece in letters]
    for index in range(len(pieces) - 1):
        if _NEITHER.fullmatch(letters[index]) and pieces[index + 1][0].letter == Letter.OR:
            verbs[index] = False
    last_verb = max((index for index, has_verb in enumerate(verbs) if has_verb), default=-1)
    clauses: list[list[Token]] = []
    is_open = False  # whether the last clause still waits for its verb
    is_negated = False
    for index, piece in enumerate(pieces):
        own, separators = letters[index], letters_of(piece).removesuffix(letters[index])
        is_label = _LABEL.fullmatch(own) and _is_before_a_colon(pieces, index)
        if is_label and not is_open and letters[index + 1] not in _NO_CHANGE:
            is_followed_by_a_verb = verbs[index + 1] if Letter.EVENT in own else index < last_verb
            if is_followed_by_a_verb:
                continue  # "Changes: the cube moved" says the same without its label
        if is_open:
            joins = True
        elif not clauses or not set(separators) <= set(",&x"):
            joins = False
        elif verbs[index]:
            joins = is_negated and bool(_LISTED_VERB.fullmatch(own))
        else:
            ends_a_list = index > last_verb and _ENDS_IN_AN_OBJECT.search(letters[index - 1])
            starts_a_subject = own.startswith(("D", "RD")) and not ends_a_list
            joins = not starts_a_subject and not _VALUE_IN_A_FRAME.fullmatch(own)
        needs_no_verb = _REMARK.fullmatch(own) or (clauses and _VALUE_IN_A_FRAME.fullmatch(own))
        stands_alone = verbs[index] or Letter.EXCEPT in separators or bool(needs_no_verb)
        is_open = bool(is_label) or ((is_open or not joins) and not stands_alone)
        if joins:
            clauses[-1] += piece
        else:
            clauses.append(list(piece))
            is_negated = False
        is_negated = is_negated or Letter.NOT in own
    return clauses


def _pieces(tokens: list[Token]) -> list[list[Token]]:
    """Cut before each run of separators, and drop those that nothing follows."""
    pieces: list[list[Token]] = []
    for match in re.finditer(f"[{_SEPARATORS}]*+[^{_SEPARATORS}]*", letters_of(tokens)):
        if match[0].strip(_SEPARATORS):
            pieces.append(tokens[match.start() : match.end()])
    return pieces


def _is_before_a_colon(pieces: list[list[Token]], index: int) -> bool:
    return index + 1 < len(pieces) and pieces[index + 1][0].letter == Letter.COLON

"""Turn a sentence about changes into tokens. Each has a letter, for the grammar to match on.

"The red cube has turned blue" is DVVBCV. A word that no list here has is the letter ?, and is never
skipped: it may hold a claim.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from editclevr_hf.language.lexicon import Lexicon, Words, folded, phrases_in
from editclevr_hf.tasks.changes.claims import ATTRIBUTES, EVENTS, LARGER, SHAPE, SIZE, SMALLER
from editclevr_hf.tasks.reading.statements import HEDGES

# These come from the world's words and from `claims.py`.
VALUE, FACTOR, EVENT, UNKNOWN = "V", "F", "E", "?"

# Phrases by their letters. Words are parted by spaces, and those of one phrase by "_".
_PHRASES = {
    # Objects
    "N": "object thing item one something",
    "Ns": "objects things items ones everything they them shapes",
    "RNs": "others rest",
    "I": "it",
    "D": "the this these those each every all both its their",
    "A": "a an some",
    "AR": "another one_more",
    "H": "one_of_the one_of_the_two",
    "#": "two three four five six seven eight nine ten eleven twelve several multiple many few",
    # Verbs
    "B": "is are s be been being has have having sits stands lies rests",
    "b": "was were had",
    "b1": "used_to_be",
    "L": "appear appears look looks seem seems",
    "h": "there",
    "hB": "shows show contains contain depicts depict includes features we_see",
    "C": "change changes changed changing turn turns turned became becomes become got made went "
    "transformed switched converted morphed different differ differs difference differences "
    "modified modification modifications altered alterations edited edit edits replaced_by "
    "replaced_with swapped_for swapped_with_a new_value increased decreased reduced",
    "CT": "→",
    "w": "swapped exchanged traded",
    "=": "same identical unchanged unaltered unmodified unaffected untouched unmoved intact still "
    "remain remains remained remaining stay stays stayed keep keeps kept keeping retains retained "
    "retaining maintains maintained maintaining preserved consistent constant match matches alike "
    "in_place where_it_was where_they_were as_it_was as_they_were stationary",
    "=R": "similar",
    "!": "not no t never nothing none neither cannot",
    "!n": "no_longer",
    ";!": "without with_no",
    # Small words
    "T": "to into by",
    "O": "from instead_of in_place_of rather_than",
    "p": "of",
    "t": "than",
    "u": "floor_units floor_unit degrees degree percent per_cent units unit times",
    "o": "only",
    "i": "only_in only_present_in only_visible_in only_appears_in only_exists_in",
    "R": "else other otherwise further also too as_well additionally almost nearly mostly largely "
    "likewise so_did as_did",
    "X": " ".join([*HEDGES, "if whether unless doubt uncertain"]),
    # Places. Q is followed by another object.
    "S": "left right front back rear top bottom middle center centre corner side edge leftmost "
    "rightmost frontmost rearmost upper lower far closer nearer farther further_back further_left "
    "further_right forward forwards backward backwards up down away around foreground third fourth "
    "fifth sixth clockwise counterclockwise anticlockwise",
    "Q": "left_of right_of front_of side_of behind beside near next_to between closer_to close_to "
    "nearer_to away_from farther_from further_from toward towards above below relative_to",
    # Frames
    "W": "image images picture pictures scene scenes frame frames photo photos",
    "1": "first before originally previously initially formerly earlier original previous",
    "2": "second after afterwards later",
    "3": "both_images both_pictures both_scenes both_frames each_image",
    "1W": "image_1 picture_1 frame_1 left_image",
    "2W": "image_2 picture_2 frame_2 right_image new_image",
    "n": "now anymore any_more any_longer",
    # What the prompt says to ignore, and the words that blame it
    "K": "camera viewpoint view perspective angle zoom framing lighting light lights illumination "
    "shadow shadows shading reflection reflections highlights brightness exposure noise render "
    "rendering background floor ground plane backdrop",
    "Y": "due_to because_of caused_by owing_to result_of explained_by",
    # The reply speaks of itself
    "~": "i me we you here let sure certainly okay ok hello thanks hope please analysis analyze "
    "analyzing compare comparing comparison examine examining inspection look_at looking_at check "
    "checking following follows summary json list explanation reasoning note based what",
    # Between clauses. Z also makes an exception.
    ",": ", ( )",
    ":": ":",
    "&": "and",
    "x": "or nor /",
    ";": "; while whereas so because since then",
    "^": "but however although though yet despite",
    "Z": "except except_for apart_from aside_from other_than besides ignoring",
    # Words that add nothing to a claim
    "": "in on at as for with that which that_is which_is that_was which_was that_are made_of any "
    "anything yes do does did don doesn didn isn aren wasn weren hasn haven can will ve ll m am "
    "it_seems it_appears it_looks_like to_be to_have not_only on_the_spot someone see seen detect "
    "detected notice noticed observe observed find found identified i_see i_can_see i_notice "
    "i_noticed i_think i_believe i_observe i_found occurred happened present visible exists exist "
    "located positioned situated sitting arranged slightly slight a_bit somewhat much more very "
    "just clearly simply exactly completely entirely overall about approximately probably likely "
    "apparently noticeable noticeably significant meaningful obvious apparent discernible actual "
    "real main subtle subtly minor single colored coloured shaped sized geometric 3d simple plain "
    "various rendered arrangement layout attribute attributes property properties compared_to "
    "actually wait mainly itself themselves therefore thus finally across terms_of given provided "
    "answer",
}
_EVENT_PHRASES = {
    "been_placed": "added",
    "newly_placed": "added",
    "showed_up": "added",
    "has_left": "removed",
    "taken_away": "removed",
    "taken_out": "removed",
    "somewhere_else": "moved",
    "scaled_up": LARGER,
    "scaled_down": SMALLER,
    "increased_in_size": LARGER,
    "size_increased": LARGER,
    "decreased_in_size": SMALLER,
    "reduced_in_size": SMALLER,
    "size_decreased": SMALLER,
}
_SHADES = ("light", "dark", "bright", "pale", "deep")
_LONGEST_PHRASE = 4
_SYMBOLS = {"->": "→", "=>": "→", "%": " percent ", " - ": ":", "\u2014": ":", "\u2013": ":"}
_WORD = re.compile(r"[^\W_]+|[,:;()/→]")


class Token(NamedTuple):
    """A phrase's letter and words, and the attribute and the value that it names, if any."""

    letter: str
    text: str = ""
    attribute: str = ""
    value: str = ""

    @property
    def is_noun(self) -> bool:
        return self.letter == "N" or (self.letter == VALUE and self.attribute == SHAPE)


def letters_of(tokens: list[Token]) -> str:
    """Return the text on which the grammar is matched: one letter for each token."""
    return "".join([token.letter for token in tokens])


def tokens_of(sentence: str, lexicon: Lexicon) -> list[Token]:
    """Return a sentence's tokens. The longest phrase wins, and then the world's own word."""
    text = folded(sentence)
    for symbol, replacement in _SYMBOLS.items():
        text = text.replace(symbol, replacement)
    table = _tokens_by_phrase(lexicon)
    tokens: list[Token] = []
    for phrase in phrases_in(_WORD.findall(text), table, max(_LONGEST_PHRASE, lexicon.longest)):
        if phrase in table:
            tokens += table[phrase]
        else:
            tokens.append(Token("#" if phrase[0].isdecimal() else UNKNOWN, phrase[0]))
    return _in_context(tokens, lexicon)


def _in_context(tokens: list[Token], lexicon: Lexicon) -> list[Token]:
    """Settle the words whose meaning depends on the next one."""
    settled: list[Token] = []
    for token, following in zip(tokens, [*tokens, Token("")][1:], strict=True):
        describes_an_object = following.letter in (VALUE, "N")
        if token.text == "new" and following.letter == FACTOR:  # "a new position"
            settled.append(Token("C", token.text))
        elif token.letter == EVENT and describes_an_object and (token.text,) in lexicon.values:
            settled.append(Token(VALUE, token.text, *lexicon.values[token.text,]))  # "larger cube"
        elif token.text == "little" and settled and settled[-1].text == "a":
            if describes_an_object:
                settled.append(token)
            else:  # "moved a little"
                settled.pop()
        elif token.text in _SHADES and token.letter != VALUE and following.letter == VALUE:
            continue  # "dark red" is red
        else:
            settled.append(token)
    return settled


@lru_cache(maxsize=8)
def _tokens_by_phrase(lexicon: Lexicon) -> dict[Words, list[Token]]:
    table: dict[Words, list[Token]] = {}
    for letters, phrases in _PHRASES.items():
        for phrase in phrases.split():
            table[tuple(phrase.split("_"))] = [Token(letter, phrase) for letter in letters]
    for word, attribute in ATTRIBUTES.items():
        table[word,] = [Token(FACTOR, word, attribute)]
    for phrase, word in ({word: word for word in EVENTS} | _EVENT_PHRASES).items():
        table[tuple(phrase.split("_"))] = [Token(EVENT, phrase, *EVENTS[word])]
    for words, factor in lexicon.factors.items():
        if words != ("shapes",):  # which more often means the objects
            table[words] = [Token(FACTOR, " ".join(words), factor)]
    for words, meaning in lexicon.plurals.items():
        table.setdefault(words, [Token(VALUE, " ".join(words), *meaning), Token("s")])
    for words, (factor, value) in lexicon.values.items():
        is_comparative = factor == SIZE and words[0] in EVENTS and words[0] != value
        if not is_comparative:
            table[words] = [Token(VALUE, " ".join(words), factor, value)]
    return table

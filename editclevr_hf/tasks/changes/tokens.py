"""Turn a sentence about changes into tokens, by the words of each class in `letters.py`."""

import re
from functools import lru_cache
from typing import NamedTuple

from editclevr_hf.language.lexicon import Lexicon, Words, folded, phrases_in
from editclevr_hf.tasks.changes.claims import ATTRIBUTES, EVENTS, LARGER, SHAPE, SIZE, SMALLER
from editclevr_hf.tasks.changes.letters import Letter
from editclevr_hf.tasks.reading.statements import HEDGES

# Phrases by their letters. Words are parted by spaces, and those of one phrase by "_".
# Values, factors and events come from the world and from `claims.py`.
_PHRASES: dict[str, str] = {
    # Objects
    Letter.NOUN: "object thing item one something",
    Letter.NOUN + Letter.PLURAL: "objects things items ones everything they them shapes "
    "each_object every_object",
    Letter.OTHER + Letter.NOUN + Letter.PLURAL: "others rest",
    Letter.IT: "it",
    Letter.THE: "the this these those each every all both its their",
    Letter.A: "a an some",
    Letter.A + Letter.OTHER: "another one_more",
    Letter.ONE_OF: "one_of_the one_of_the_two",
    Letter.NUMBER: "two three four five six seven eight nine ten eleven twelve several multiple "
    "many few",
    # Verbs
    Letter.IS: "is are s re be been being has have having sits stands lies rests",
    Letter.WAS: "was were had",
    Letter.WAS + Letter.BEFORE: "used_to_be",
    Letter.LOOKS: "appear appears look looks seem seems",
    Letter.THERE: "there",
    Letter.THERE + Letter.IS: "shows show contains contain depicts depict includes features we_see",
    Letter.CHANGED: "change changes changed changing turn turns turned became becomes become got "
    "made went transformed switched converted morphed different differ differs difference "
    "differences modified modification modifications altered alterations edited edit edits "
    "replaced_by replaced_with swapped_for swapped_with_a new_value increased decreased reduced",
    Letter.CHANGED + Letter.TO: "→",
    Letter.SWAPPED: "swapped exchanged traded",
    Letter.SAME: "same identical unchanged unaltered unmodified unaffected untouched unmoved "
    "intact still remain remains remained remaining stay stays stayed keep keeps kept keeping "
    "retain retains retained retaining maintain maintains maintained maintaining preserved "
    "consistent constant "
    "match matches alike in_place where_it_was where_they_were as_it_was as_they_were stationary",
    Letter.SAME + Letter.OTHER: "similar",
    Letter.GIVEN_UP: "i_thought",
    Letter.NOT: "could_not not no t never nothing none neither cannot",
    Letter.NOT + Letter.NOW: "no_longer",
    Letter.WHILE + Letter.NOT: "without with_no",
    # Small words
    Letter.TO: "to into by",
    Letter.FROM: "from instead_of in_place_of rather_than",
    Letter.OF: "of",
    Letter.THAN: "than",
    Letter.UNIT: "floor_units floor_unit degrees degree percent per_cent units unit times",
    Letter.ONLY: "only",
    Letter.ONLY_IN: "only_in only_present_in only_visible_in only_appears_in only_exists_in",
    Letter.OTHER: "else other otherwise further also too as_well additionally almost nearly "
    "mostly largely likewise so_did as_did",
    Letter.HEDGE: " ".join([*HEDGES, "if whether unless doubt uncertain"]),
    # Places
    Letter.SIDE: "left right front back rear top bottom middle center centre corner side edge "
    "leftmost rightmost frontmost rearmost upper lower far closer nearer farther further_back "
    "further_left further_right forward forwards backward backwards up down away around "
    "foreground third fourth fifth sixth clockwise counterclockwise anticlockwise",
    Letter.RELATION: "left_of right_of front_of side_of behind beside near next_to between "
    "closer_to close_to nearer_to away_from farther_from further_from toward towards above below "
    "relative_to",
    # Frames
    Letter.IMAGE: "image images picture pictures scene scenes frame frames photo photos",
    Letter.BEFORE: "first before originally previously initially formerly earlier original "
    "previous",
    Letter.AFTER: "second after afterwards later",
    Letter.BOTH_IMAGES: "both_images both_pictures both_scenes both_frames each_image",
    Letter.BEFORE + Letter.IMAGE: "image_1 picture_1 frame_1 left_image",
    Letter.AFTER + Letter.IMAGE: "image_2 picture_2 frame_2 right_image new_image",
    Letter.NOW: "now anymore any_more any_longer",
    # What the prompt says to ignore, and the words that blame it
    Letter.CAMERA: "camera viewpoint view perspective angle zoom framing lighting light lights "
    "illumination shadow shadows shading reflection reflections highlights brightness exposure "
    "noise render rendering background floor ground plane backdrop",
    Letter.DUE_TO: "due_to because_of caused_by owing_to result_of explained_by",
    # The reply speaks of itself
    Letter.TALK: "i me we you here let sure certainly okay ok hello thanks hope please analysis "
    "analyze analyzing compare comparing comparison examine examining inspection look_at "
    "looking_at check checking following follows summary json list explanation reasoning note "
    "based what compared examined looked_at checked upon close_inspection closer_inspection",
    # Between clauses
    Letter.COMMA: ", ( )",
    Letter.COLON: ":",
    Letter.AND: "and",
    Letter.OR: "or nor /",
    Letter.WHILE: "; while whereas so because since then",
    Letter.BUT: "but however although though yet despite",
    Letter.EXCEPT: "except except_for apart_from aside_from other_than besides ignoring",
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
    "answer spot_any",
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
SHADES = ("light", "dark", "bright", "pale", "deep")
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
        return self.letter == Letter.NOUN or (
            self.letter == Letter.VALUE and self.attribute == SHAPE
        )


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
            tokens.append(
                Token(Letter.NUMBER if phrase[0].isdecimal() else Letter.UNKNOWN, phrase[0])
            )
    return _in_context(tokens, lexicon)


def _in_context(tokens: list[Token], lexicon: Lexicon) -> list[Token]:
    """Settle the words whose meaning depends on the next one."""
    settled: list[Token] = []
    for token, following in zip(tokens, [*tokens, Token("")][1:], strict=True):
        describes_an_object = following.letter in (Letter.VALUE, Letter.NOUN)
        if token.text == "new" and following.letter == Letter.FACTOR:  # "a new position"
            settled.append(Token(Letter.CHANGED, token.text))
        elif (
            token.letter == Letter.EVENT and describes_an_object and (token.text,) in lexicon.values
        ):
            settled.append(
                Token(Letter.VALUE, token.text, *lexicon.values[token.text,])
            )  # "larger cube"
        elif token.text == "little" and settled and settled[-1].text == "a":
            if describes_an_object:
                settled.append(token)
            else:  # "moved a little"
                settled.pop()
        elif (
            token.text in SHADES
            and token.letter != Letter.VALUE
            and following.letter == Letter.VALUE
        ):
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
        table[word,] = [Token(Letter.FACTOR, word, attribute)]
    for phrase, word in ({word: word for word in EVENTS} | _EVENT_PHRASES).items():
        table[tuple(phrase.split("_"))] = [Token(Letter.EVENT, phrase, *EVENTS[word])]
    for words, factor in lexicon.factors.items():
        if words != ("shapes",):  # which more often means the objects
            table[words] = [Token(Letter.FACTOR, " ".join(words), factor)]
    for words, meaning in lexicon.plurals.items():
        table.setdefault(
            words, [Token(Letter.VALUE, " ".join(words), *meaning), Token(Letter.PLURAL)]
        )
    for words, (factor, value) in lexicon.values.items():
        is_comparative = factor == SIZE and words[0] in EVENTS and words[0] != value
        if not is_comparative:
            table[words] = [Token(Letter.VALUE, " ".join(words), factor, value)]
    return table

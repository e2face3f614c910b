"""The classes of words in a sentence about changes. Each has a letter, for patterns to match on.

"The red cube has turned blue" is DVVBCV.
"""

from enum import StrEnum


class Letter(StrEnum):
    # Objects
    VALUE = "V"  # red, cube
    NOUN = "N"  # object
    PLURAL = "s"  # follows a value or a noun
    IT = "I"
    THE = "D"
    A = "A"
    ONE_OF = "H"
    NUMBER = "#"
    FACTOR = "F"  # colour, position

    # Verbs
    IS = "B"
    WAS = "b"
    LOOKS = "L"
    THERE = "h"  # there is, the image shows
    CHANGED = "C"
    EVENT = "E"  # moved, added, grew
    SWAPPED = "w"
    SAME = "="
    NOT = "!"

    # Small words
    TO = "T"
    FROM = "O"
    OF = "p"
    THAN = "t"
    UNIT = "u"  # degrees
    ONLY = "o"
    ONLY_IN = "i"
    OTHER = "R"  # else, also
    HEDGE = "X"

    # Places and frames
    SIDE = "S"  # left
    RELATION = "Q"  # left of, which another object follows
    IMAGE = "W"
    BEFORE = "1"
    AFTER = "2"
    BOTH_IMAGES = "3"
    NOW = "n"

    # What is no change of an object
    CAMERA = "K"  # also the light and the floor
    DUE_TO = "Y"
    TALK = "~"  # the reply speaks of itself: here, let me
    GIVEN_UP = "g"  # I thought

    # Between clauses
    COMMA = ","
    COLON = ":"
    AND = "&"
    OR = "x"
    WHILE = ";"
    BUT = "^"
    EXCEPT = "Z"

    UNKNOWN = "?"  # never skipped, since it may hold a claim


OBJECTS = (Letter.VALUE, Letter.NOUN, Letter.IT)
VERBS_OF_CHANGE = (Letter.CHANGED, Letter.EVENT, Letter.SWAPPED)


def has_any(letters: str, *wanted: Letter) -> bool:
    return any(letter in letters for letter in wanted)

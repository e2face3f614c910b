"""Tell the clauses that report no change of an object. `tokens.py` has the letters."""

import re

from editclevr_hf.edits.remove import PRESENCE
from editclevr_hf.language.lexicon import Lexicon
from editclevr_hf.tasks.changes.grammar import MAX_LETTERS, NAME, without
from editclevr_hf.tasks.changes.tokens import FACTOR, Token, letters_of

# "the gray floor", "the shadow of the cube", "closer to the cube"
_OBJECTS_IN_PASSING = re.compile(f"V++(?=K)|(?<=K)p[AD]?{NAME}|[QS][AD]?{NAME}")
_BLAMES_THE_CAMERA = re.compile("Y[^VN]*K")
_COMPARES_TWO_OBJECTS = re.compile(f"[^CEn]*Et[AD]?R?{NAME}[^CEV]*")  # "larger than the cube"
_DENIAL = re.compile("[^CEw]*![^!]*[CE][^!]*|[^!]*[CEF]:?!|[^CEw!]*![^!]*F[^!]*")


def has_any(letters: str, wanted: str) -> bool:
    return any(letter in letters for letter in wanted)


def blames_the_camera(letters: str) -> bool:
    """Tell whether a sentence says "due to the camera", or the like."""
    return bool(_BLAMES_THE_CAMERA.search(letters[:MAX_LETTERS]))


def is_about_the_camera(tokens: list[Token], follows_the_camera: bool, is_blamed: bool) -> bool:
    """Tell whether a clause is about the camera, the light or the floor, or about their effects.

    Args:
        tokens: The clause.
        follows_the_camera: Whether an earlier clause of its sentence was.
        is_blamed: Whether its sentence `blames_the_camera`.
    """
    letters = letters_of(without(_OBJECTS_IN_PASSING, tokens))
    if "K" in letters and not has_any(letters, "VNI"):
        return "!" not in letters.partition("K")[0] or "F" not in letters
    # No camera adds or removes an object, or gives it another value.
    if any(token.attribute == PRESENCE for token in tokens) or re.search("[CT]A?V|#[VN]", letters):
        return False
    if blames_the_camera(letters) or (is_blamed and "L" in letters):
        return True
    if "V" in letters or has_any(letters, "=!") or not (follows_the_camera or "K" in letters):
        return False
    return "N" not in letters or has_any(letters, "Ls")  # "so the objects look shifted"


def is_small_talk(letters: str) -> bool:
    """Tell whether a clause is like "Here are the changes" or "Let me look at the cube"."""
    if not has_any(letters, "VNICEwFR=!?Zn"):
        return not re.search("[123i]", letters) or "~" in letters or "B" not in letters
    if has_any(letters, "=!Z"):
        return False
    if "V" in letters:
        return "~" in letters and not has_any(letters, "CEwn?B")
    if "~" in letters:
        tells_of_more = has_any(letters, "RE") and has_any(letters, "NCE")
        return not tells_of_more and not ("?" in letters and re.search("N(?!s)", letters))
    return has_any(letters, "W3") and not has_any(letters, "NICEwFn?")


def compares_two_objects(letters: str) -> bool:
    return bool(_COMPARES_TWO_OBJECTS.fullmatch(letters))


def denies_a_change(letters: str) -> bool:
    """Tell whether a clause is like "the cube did not move" or "the rest is the same"."""
    if "?" in letters and "V" in letters:
        return False
    if "!" in letters:
        return "=" not in letters.partition("!")[2] and bool(_DENIAL.fullmatch(letters))
    return "=" in letters and not has_any(letters, "CEw")


def is_about_everything(tokens: list[Token], lexicon: Lexicon) -> bool:
    """Tell whether a denial is of any change to any object, unlike "nothing moved"."""
    letters = letters_of(tokens)
    factors = {token.attribute for token in tokens if token.letter == FACTOR}
    if has_any(letters, "VI?") or (factors and not factors >= set(lexicon.names)):
        return False
    if "!" in letters:
        is_subjectless = letters.lstrip(",&;^Bb").startswith("!") and not has_any(letters, "NW~3")
        says_not = any(token.text in ("not", "t") for token in tokens)
        return "C" in letters and not (is_subjectless and says_not)  # "... and did not change"
    return has_any(letters, "NW3R") or not has_any(letters, ",&;^")

"""Tell the clauses that report no change of an object. `letters.py` has the letters."""

import re

from editclevr_hf.edits.remove import PRESENCE
from editclevr_hf.language.lexicon import Lexicon
from editclevr_hf.tasks.changes.grammar import MAX_LETTERS, NAME, without
from editclevr_hf.tasks.changes.letters import OBJECTS, VERBS_OF_CHANGE, Letter, has_any
from editclevr_hf.tasks.changes.tokens import Token, letters_of

# "the gray floor", "the shadow of the cube", "closer to the cube"
_OBJECTS_IN_PASSING = re.compile(f"V++(?=K)|(?<=K)p[AD]?{NAME}|[QS][AD]?{NAME}")
_GROUND = ("background", "floor", "ground", "plane", "backdrop")
_SAYS_SOMETHING = (*OBJECTS, *VERBS_OF_CHANGE, Letter.FACTOR, Letter.NOW, Letter.UNKNOWN)
_ONE_OBJECT = re.compile("N(?!s)")
_WITHOUT_A_SUBJECT = re.compile("[,&;^Bb]*![^NW~3]*")  # "and did not change"
_BLAMES_THE_CAMERA = re.compile("Y[^VN]*K")  # "due to the camera"
_NEW_VALUE_OR_COUNT = re.compile("[CT]A?V|#[VN]")  # "turned red", "two objects"
_COMPARES_TWO_OBJECTS = re.compile(f"[^CEn]*Et[AD]?R?{NAME}[^CEV]*")  # "larger than the cube"
_DENIAL = re.compile(
    "[^CEw]*![^!]*[CE][^!]*"  # "the cube did not move"
    "|[^!]*[CEF]:?!"  # "Added: none"
    "|[^CEw!]*![^!]*F[^!]*"  # "nor its size"
)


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
    if Letter.CAMERA in letters and not has_any(letters, *OBJECTS):
        before_the_camera = letters.partition(Letter.CAMERA)[0]
        on_the_ground = any(token.text in _GROUND for token in tokens)
        if on_the_ground and Letter.A + Letter.UNKNOWN in before_the_camera:
            return False  # "A vase appeared in the background"
        # "No change in colour or lighting" is also about the objects.
        return Letter.NOT not in before_the_camera or Letter.FACTOR not in letters
    # No camera adds or removes an object, or gives it another value.
    if any(token.attribute == PRESENCE for token in tokens) or _NEW_VALUE_OR_COUNT.search(letters):
        return False
    if blames_the_camera(letters) or (is_blamed and Letter.LOOKS in letters):
        return True
    if has_any(letters, Letter.VALUE, Letter.SAME, Letter.NOT):
        return False
    # "... and zoomed in", "so the objects look shifted"
    is_an_effect = Letter.NOUN not in letters or has_any(letters, Letter.LOOKS, Letter.PLURAL)
    return is_an_effect and (follows_the_camera or Letter.CAMERA in letters)


def is_small_talk(letters: str) -> bool:
    """Tell whether a clause is like "Here are the changes" or "Let me look at the cube"."""
    if Letter.GIVEN_UP in letters:
        return True
    if has_any(letters, Letter.SAME, Letter.NOT, Letter.EXCEPT, Letter.ONLY_IN):
        return False
    if not has_any(letters, *_SAYS_SOMETHING):
        return True
    if Letter.TALK not in letters:
        return False
    if Letter.VALUE in letters:
        return not has_any(letters, *VERBS_OF_CHANGE, Letter.NOW, Letter.UNKNOWN, Letter.IS)
    if Letter.EVENT in letters or (Letter.UNKNOWN in letters and _ONE_OBJECT.search(letters)):
        return False
    # "I found another change" is a claim.
    return not (Letter.OTHER in letters and has_any(letters, Letter.NOUN, Letter.CHANGED))


def compares_two_objects(letters: str) -> bool:
    return bool(_COMPARES_TWO_OBJECTS.fullmatch(letters))


def denies_a_change(letters: str) -> bool:
    """Tell whether a clause is like "the cube did not move" or "the rest is the same"."""
    if Letter.UNKNOWN in letters and Letter.VALUE in letters:
        return False
    if Letter.NOT in letters:
        denied = letters.partition(Letter.NOT)[2]
        return Letter.SAME not in denied and bool(_DENIAL.fullmatch(letters))
    return Letter.SAME in letters and not has_any(letters, *VERBS_OF_CHANGE)


def is_about_everything(tokens: list[Token], lexicon: Lexicon) -> bool:
    """Tell whether a denial is of any change to any object, unlike "nothing moved"."""
    letters = letters_of(tokens)
    factors = {token.attribute for token in tokens if token.letter == Letter.FACTOR}
    leaves_out_a_factor = bool(factors) and not factors >= set(lexicon.names)
    if leaves_out_a_factor or has_any(letters, Letter.VALUE, Letter.IT, Letter.UNKNOWN):
        return False
    if Letter.NOT in letters:
        says_not = any(token.text in ("not", "t") for token in tokens)  # and not "no change"
        return Letter.CHANGED in letters and not (
            says_not and _WITHOUT_A_SUBJECT.fullmatch(letters)
        )
    has_a_subject = has_any(letters, Letter.NOUN, Letter.IMAGE, Letter.BOTH_IMAGES, Letter.OTHER)
    is_continued = has_any(letters, Letter.COMMA, Letter.AND, Letter.WHILE, Letter.BUT)
    return has_a_subject or not is_continued

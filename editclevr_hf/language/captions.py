"""A caption for each frame of a pair, true of that frame and false of the other.

Several ways to tell the frames apart are tried, the simplest first, until the interpreter proves
one. Both captions have the same wording, and are chosen alike for an edit and its reverse, so
neither says which frame it belongs to.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from editclevr_hf.edits.wording import with_article
from editclevr_hf.language.descriptions import describe
from editclevr_hf.language.lexicon import words_of
from editclevr_hf.language.pair_facts import OPPOSITES, FrameFacts, PairFacts
from editclevr_hf.language.programs import RELATIONS, Node, Program
from editclevr_hf.language.wording import Description, choose, in_word_order, plural, shuffled
from editclevr_hf.scenes.world import Attributes

_WORDINGS = ("A scene with {}.", "An image with {}.", "A picture that shows {}.")
_SIDES = {
    "left": "to the left of",
    "right": "to the right of",
    "front": "in front of",
    "behind": "behind",
}
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_WORDS = dict(enumerate(_NUMBERS.split()))
_MAX_OBJECTS_NAMED = 2  # more could pass the 64 tokens that SigLIP reads


@dataclass(frozen=True)
class Claim:
    """Words for something that a frame shows. They are true if `program` gives `answer`."""

    words: str
    program: Program
    answer: str


Place = tuple[str, Attributes]  # a relation, and the type of its anchor
Caption = Sequence[Claim]  # true if all its claims are
CaptionPair = tuple[Caption, Caption]  # of the before frame, and of the after frame


def pair_captions(pair: PairFacts, rng: Random) -> tuple[str, str]:
    """Return the captions of the before and the after frame, or two empty strings if none exist."""
    wording = choose(rng, _WORDINGS)
    captions = _first_proven(pair, rng)
    if captions is None and (pair.before.hardly_seen or pair.after.hardly_seen):
        # The edited object itself is mostly hidden. What shows of it still tells the frames apart.
        before = replace(pair.before, hardly_seen=frozenset())
        after = replace(pair.after, hardly_seen=frozenset())
        captions = _first_proven(replace(pair, before=before, after=after), rng)
    if captions is None:
        return "", ""
    return wording.format(_words(captions[0])), wording.format(_words(captions[1]))


def _words(caption: Caption) -> str:
    return " and ".join(claim.words for claim in caption)


def _first_proven(pair: PairFacts, rng: Random) -> CaptionPair | None:
    """Return the first candidates of which each is true of its own frame and false of the other."""
    before, after = pair.before, pair.after
    for first, second in _candidates(pair, rng):
        if pair.is_swap and sorted(words_of(_words(first))) != sorted(words_of(_words(second))):
            continue
        if _tells_apart(first, before, after) and _tells_apart(second, after, before):
            return first, second
    return None


def _tells_apart(caption: Caption, own: FrameFacts, other: FrameFacts) -> bool:
    stated = [claim.answer for claim in caption]
    if [own.answer(claim.program) for claim in caption] != stated:
        return False
    in_other = [other.answer(claim.program) for claim in caption]
    return None not in in_other and in_other != stated


def _candidates(pair: PairFacts, rng: Random) -> Iterator[CaptionPair]:
    """Yield captions that may tell the frames apart, from the simplest to the hardest to check."""
    if not pair.factors:
        return
    in_both = _descriptions_in(pair.before) & _descriptions_in(pair.after)
    anchors = [dict(description) for description in shuffled(rng, sorted(in_both))]
    places = [(relation, anchor) for anchor in anchors for relation in shuffled(rng, RELATIONS)]
    yield from _new_types(pair, places, rng)
    yield from _new_sides(pair, places)
    yield from _new_counts(pair, places, rng)


def _new_types(pair: PairFacts, places: Sequence[Place], rng: Random) -> Iterator[CaptionPair]:
    """Yield captions such as "a small red cube" and "a small blue cube"."""
    # One object that goes and another that comes look like one that changes.
    replaced = [*pair.changed, *zip(pair.removed, pair.added, strict=False)]
    named = shuffled(rng, replaced)[:_MAX_OBJECTS_NAMED]
    if named:
        yield [_there_is(old) for old, _ in named], [_there_is(new) for _, new in named]
    # If an edited object has a twin, the words must also say where it is.
    for located, (old, new) in enumerate(named):
        others = [change for index, change in enumerate(named) if index != located]
        for place in places:
            yield (
                [*(_there_is(kind) for kind, _ in others), _there_is(old, place)],
                [*(_there_is(kind) for _, kind in others), _there_is(new, place)],
            )


def _new_sides(pair: PairFacts, places: Sequence[Place]) -> Iterator[CaptionPair]:
    """Yield captions such as "a cube behind the sphere" and "a cube in front of the sphere"."""
    for moved in pair.moved:
        for relation, other in places:
            # Either may be the anchor, which must have no twin.
            for kind, anchor in ((moved, other), (other, moved)):
                place, opposite = (relation, anchor), (OPPOSITES[relation], anchor)
                yield [_there_is(kind, place)], [_there_is(kind, opposite)]


def _new_counts(pair: PairFacts, places: Sequence[Place], rng: Random) -> Iterator[CaptionPair]:
    """Yield captions such as "exactly one cube" and "exactly two cubes", the smallest counts first.

    No count is zero, since "no cubes" would test whether a model reads negation.
    """
    edited = [*pair.removed, *pair.added]
    for old, new in pair.changed:
        edited += [old, new]
    descriptions = {description for kind in edited for description in _descriptions_of(kind)}
    counted: list[tuple[Description, Place | None]]
    counted = [(description, None) for description in sorted(descriptions)]
    for kind in pair.moved:
        counted += [(_whole_description(kind), place) for place in places]

    options = []
    for description, place in shuffled(rng, counted):
        program = _program("count", description, place)
        before, after = (int(frame.answer(program) or 0) for frame in (pair.before, pair.after))
        if before and after and before != after:
            options.append((before, after, description, place))
    options.sort(key=lambda option: option[0] + option[1])
    for before, after, description, place in options:
        yield [_there_are(before, description, place)], [_there_are(after, description, place)]


def _whole_description(kind: Attributes) -> Description:
    return describe(kind, in_word_order(kind))


def _descriptions_in(frame: FrameFacts) -> set[Description]:
    return {_whole_description(kind) for kind in frame.objects}


def _descriptions_of(kind: Attributes) -> Iterator[Description]:
    """Yield every description of a type, from the empty one to the whole."""
    for length in range(len(kind) + 1):
        yield from itertools.combinations(_whole_description(kind), length)


def _there_is(kind: Attributes, place: Place | None = None) -> Claim:
    """Claim that there is an object of a type."""
    description = _whole_description(kind)
    words = with_article(_noun_phrase(description, place))
    return Claim(words, _program("exist", description, place), "yes")


def _there_are(count: int, description: Description, place: Place | None) -> Claim:
    """Claim the number of objects that fit a description."""
    words = f"exactly {_NUMBER_WORDS.get(count, count)} {_noun_phrase(description, place, count)}"
    return Claim(words, _program("count", description, place), str(count))


def _noun_phrase(description: Description, place: Place | None = None, count: int = 1) -> str:
    adjectives = [value for factor, value in description if factor != "shape"]
    noun = dict(description).get("shape", "object")
    words = [*adjectives, noun if count == 1 else plural(noun)]
    if place is not None:
        relation, anchor = place
        words += [_SIDES[relation], "the", _noun_phrase(_whole_description(anchor))]
    return " ".join(words)


def _program(function: str, description: Description, place: Place | None) -> Program:
    """Write the program that applies `exist` or `count` to the objects that some words mean."""
    program: list[Node] = [("scene", (), ())]

    def append(name: str, *values: str) -> None:
        previous = len(program) - 1
        program.append((name, (previous,), values))

    if place is not None:
        relation, anchor = place
        for factor, value in anchor.items():
            append(f"filter_{factor}", value)
        append("unique")
        append("relate", relation)
    for factor, value in description:
        append(f"filter_{factor}", value)
    append(function)
    return program

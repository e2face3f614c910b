"""Find the answer to a question in plain sentences.

A sentence is first *spelled*: in lower case, with each count as "#3" and each of the world's values
as "@" and a number. "There are three cubes" is "there are #3 @0", whatever the world's words.

Of the answers that the sentences state, the first of these counts:

1. A short answer: a sentence that is only an answer, or starts with one ("No, it is small").
2. The conclusion, if the last sentence that states anything draws one ("So there are 2").
3. The one answer in bold.
4. The last one stated, outside lists if possible. Others of its kind must agree.
5. The only value that the text mentions.

A text that says that it cannot tell something needs one of the first two.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from editclevr_hf.language.lexicon import Lexicon, folded, phrases_in
from editclevr_hf.tasks.reading.cleaning import PLANNING
from editclevr_hf.tasks.reading.statements import (
    HEDGES,
    Statement,
    Unreadable,
    is_unsure,
    last_word,
    refuses,
)

YES, NO = "yes", "no"

_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_SPELLINGS = {
    **{word: f"#{count}" for count, word in enumerate(_NUMBER_WORDS.split()) if word != "one"},
    **dict.fromkeys(["true", "yeah", "yep"], YES),
    **dict.fromkeys(["false", "nope"], NO),
    "none": "#0",
    "hundred": "#100",
}
_END_OF_SENTENCE = re.compile(r"(?<=[.!?])(?=[\s*\"'])")
_LIST_ITEM = re.compile(r"\s*[-*\u2022] ")
_BOLD = re.compile(r"\*\*([^*\n:]{1,60})\*\*(?!:)")
_DASH = re.compile(r"(?<=\S) - |[\u2014\u2013]|->|\u2192")
_NUMBER = r"-?\.?\d+(?:[.,]\d+)*"
_WORD = re.compile(rf"(?<![^\W_]){_NUMBER}(?![^\W_])|[^\W_]+|[,:;=()]")
_ZERO_DECIMALS = re.compile(r"\.0+$|,00?$")  # the end of "2.0" or "2,0", but not of "2,000"
_MAX_WORDS = 200  # the patterns backtrack, so only the ends of a longer sentence are read

# The patterns below are matched on spelled sentences.
_ANSWER = r"(?:[#@]\S+|\byes\b|\bno\b)"
_OBJECTS = r"(?:@\d+|(?:object|thing|item|shape)s?\b|of them\b)"
# "The red one" counts nothing.
_PRONOUN_ONE = re.compile(
    r"\b((?:the|an?|that|this|which|each|no)(?: (?!is\b|of\b)\S+){0,2}) one\b"
)
_ONE = re.compile(r"\b(?:one|a single)\b")
_DETAIL = re.compile(rf"{_OBJECTS}|\b(?:material|size|colou?r|texture)\b")
# These say which object is meant, or make a reservation. They state no answer, and deny none.
_QUALIFIER = re.compile(
    rf"(?P<noun>{_OBJECTS}) (?:(?:that|which) (?:is|are) (?:not|\S+ than)|(?:[a-z]+er|@\d+) than)"
    r"(?: an?| the| made of)?(?: @\d+)+"
)
_SAME_AS = re.compile(r"(?P<same>\bsame(?: \w+)?) as\b")
_RESERVATION = re.compile(r"(?<=\S) (?:, )?(?:even though|although|though)\b[^,]*")
_HEDGE = re.compile(rf"\b(?:{'|'.join(HEDGES)}|or (?:more|less|fewer|so))\b")
_NEGATION_OR_BOUND = re.compile(
    r"\b(?:not|t|cannot|never|neither|nor|than|at least|at most|if)\b|^no [a-z@]"
)
_PLAN = re.compile(rf"(?:first , )?(?:{PLANNING}|(?:i|we) (?:need|will|ll)|to \w+ th\w+)\b")
_OFFER = re.compile(r"yes (?:, )?(?:of course , )?i (?:can|will|d be \w+ to) (?:help|answer|do)\b")
_CONCLUDES = re.compile(r"(?:^|, |and )(?:so|therefore|thus|hence|but only(?= #))\b(?: ,)?")
_TOTAL = re.compile(r"\b(?:total|altogether|in all)\b|^the number of")
# "..., which makes 3" or "2 + 1 = 3", with no count after it
_SUM = re.compile(r"(?:\b(?:total of|makes|making|gives|giving)|#\S+ #\S+ =) (#\S+)[^#]*$")
_REASON = re.compile(
    r"(?<=\S) (?=(?:because|since|as (?:there|it|the|both)|rather than|instead of)\b"
    r"|, (?:but|if|not)\b)"
)
_PUNCTUATION = re.compile(r"[,:;=()]")
_ASIDE = re.compile(r"[:;(]|, (?=#1 (?:on|in|at|to|near|behind)\b)")
_PADDING = (
    "i|d|would|say|think|believe|guess|it|s|is|its|that|a|an|the|answer|made|of|probably|likely"
    f"|clearly|definitely|just|only|exactly|about|well|or|and|{'|'.join(HEDGES)}"
)
# "It is a cube", "3 large cubes", "No it is not"
_ONLY_AN_ANSWER = re.compile(
    rf"(?:(?:{_PADDING}) )*"
    rf"(?:(?<!the )(?P<count>#\S+)(?: {_OBJECTS})*"
    rf"|(?P<answer>{_ANSWER})(?: (?P=answer))*(?: (?:shaped?|sized?|colou?r(?:ed)?|material))?)"
    r"|(?P<verdict>yes|no) (?:it|there|they|the|both)\b.*"
)
_VERB = r"is|are|s|be|was|were|looks?|appears?|seems?|has|have"
# "... is a large cube", but not "... that is large" or "... is a cube or a cone"
_PREDICATE = re.compile(
    rf"(?<!that )(?<!which )\b(?:{_VERB}) "
    r"(?:(?:like|made|out|of|from|also|clearly|probably|likely) )*(?:(?:an?|the) (?:[a-z]+ )?)?"
    r"(?P<values>@\d+(?: (?:, )?@\d+)*+)\b"
    r"(?! (?:, )?(?:or|and) (?:an? )?@)"
)
_VERDICT_AT_THE_END = re.compile(rf"(?:\b(?:{_VERB}|say)|,) (yes|no)$")
_ANY_COUNT = re.compile(r"(?<!the )(?<!these )(?<!out of )(?<!image )#\S+")
_COUNTING_VERB = rf"{_VERB}|see|count|counted|find|found|get|gives|makes|leaves|equals|with|say"
# A number counts objects only in such places, and not in "error 2" or "after 5 retries".
_COUNT = re.compile(
    rf"#\S+ (?!or )(?:(?:[a-z]+ ){{0,2}}{_OBJECTS}|is\b|are\b)"
    rf"|\b(?:{_COUNTING_VERB}|total|total of)(?: only| exactly| just| about)? #\S+"
    r"(?:$| (?:,|in|on|to|that|which|left|behind|total|visible))"
)
_THERE_ARE_NONE = re.compile(
    rf"\b(?:(?:there (?:is|are|s)|see) no|(?:not|t) (?:see )?any) (?:[a-z]+ ){{0,2}}{_OBJECTS}"
    r"|\bthere (?:is|are) #0$"
)


@dataclass(frozen=True)
class _Stated:
    """An answer that one sentence states."""

    answer: str
    sentence: str  # as it is spelled
    is_short: bool
    is_list_item: bool
    lead_in: str


class SentenceReader:
    """Reads answers in one world's words. `expected` is as in `read_answer`."""

    def __init__(self, lexicon: Lexicon, expected: Collection[str] | None) -> None:
        self._lexicon = lexicon
        self._meanings = lexicon.plurals | lexicon.values
        self._values = list(dict.fromkeys(self._meanings.values()))
        self._expected_kinds = {self._kind(answer) for answer in expected or ()}

    def read(self, text: str) -> str | None:
        """Return the answer that a text states, or None if it states none."""
        if refuses(text):
            raise Unreadable
        sentences = self._sentences(text)
        stated = list(self._stated_in(sentences))
        stated = [entry for entry in stated if self.is_expected(entry.answer)] or stated
        short = [entry for entry in stated if entry.is_short and not entry.is_list_item]
        if short:
            return _agreed(short)
        if stated and _draws_a_conclusion(stated[-1].sentence):
            return _agreed(stated[-1:])
        if is_unsure(text):
            raise Unreadable
        bold = {self._only_an_answer(self._spelled(words)) for words in _BOLD.findall(text)}
        bold = {answer for answer in bold if answer and self.is_expected(answer)}
        if len(bold) == 1 and not any(_doubts(sentence) for sentence, _ in sentences[-1:]):
            return bold.pop()
        stated = [entry for entry in stated if not entry.is_list_item] or stated
        if stated:
            kind = self._kind(stated[-1].answer)
            return _agreed([entry for entry in stated if self._kind(entry.answer) == kind])
        return self._only_value(" ".join(sentence for sentence, _ in sentences))

    def is_expected(self, answer: str) -> bool:
        """Tell whether an answer is of the kind that the question asks for."""
        return not self._expected_kinds or self._kind(answer) in self._expected_kinds

    def _sentences(self, text: str) -> list[tuple[str, bool]]:
        """Return each sentence that may answer, spelled, and whether it is in a list."""
        sentences: list[tuple[str, bool]] = []
        for line in text.splitlines():
            is_list_item = bool(_LIST_ITEM.match(line))
            for sentence in _END_OF_SENTENCE.split(line):
                spelled = self._spelled(sentence)
                if is_unsure(sentence):
                    if not _DETAIL.search(spelled):  # "No. I can't tell." takes the answer back
                        sentences.clear()
                elif spelled and not sentence.endswith("?") and not _OFFER.match(spelled):
                    sentences.append((_without_qualifiers(spelled), is_list_item))
        return sentences

    def _spelled(self, sentence: str) -> str:
        text = _DASH.sub(" : ", folded(sentence).replace("\N{MINUS SIGN}", "-"))
        words = _WORD.findall(text.replace("/", " or "))
        if len(words) > _MAX_WORDS:
            words = [*words[: _MAX_WORDS // 2], *words[-_MAX_WORDS // 2 :]]
        spelled = []
        for phrase in phrases_in(words, self._meanings, self._lexicon.longest):
            if phrase in self._meanings:
                spelled.append(f"@{self._values.index(self._meanings[phrase])}")
            elif re.fullmatch(_NUMBER, phrase[0]):
                spelled.append("#" + _ZERO_DECIMALS.sub("", phrase[0]).replace(",", "."))
            else:
                spelled.append(_SPELLINGS.get(phrase[0], phrase[0]))
        return _ONE.sub("#1", _PRONOUN_ONE.sub(r"\1 thing", " ".join(spelled))).strip(" ,:")

    def _stated_in(self, sentences: list[tuple[str, bool]]) -> Iterator[_Stated]:
        since_last: list[str] = []
        for sentence, is_list_item in sentences:
            since_last.append(sentence)
            if _PLAN.match(sentence) and not _PUNCTUATION.search(sentence.removeprefix("first ,")):
                continue
            conclusion = _CONCLUDES.split(sentence)[-1].strip()
            short = self._short_answer(sentence)
            answers = [short] if short else self._answers_in(conclusion)
            if not answers and conclusion != sentence:
                answers = self._answers_in(sentence)
            for answer in answers:
                yield _Stated(answer, sentence, bool(short), is_list_item, " . ".join(since_last))
            if answers:
                since_last = []

    def _short_answer(self, sentence: str) -> str | None:
        """Return the answer that a sentence starts with, unless a list of others follows it."""
        parts = _PUNCTUATION.split(_REASON.sub(" , ", sentence))
        if parts[0] == "" and len(parts) > 1:  # "(3)"
            del parts[0]
        first, *others = [self._only_an_answer(part.strip()) for part in parts]
        rivals = [other for other in others if other not in (None, first)]
        is_a_list = len(rivals) > 1 and len(rivals) == len(others)
        if first in (YES, NO) and {YES, NO}.isdisjoint(rivals) and not is_a_list:
            return first  # "Yes, it is a cube"
        return None if rivals else first

    def _only_an_answer(self, words: str) -> str | None:
        match = _ONLY_AN_ANSWER.fullmatch(words)
        if not match:
            return None
        return self._name(match["count"] or match["answer"] or match["verdict"])

    def _answers_in(self, sentence: str) -> list[str]:
        """Return what a sentence states: a value, a count, or both, with the likelier last."""
        if answer := self._short_answer(sentence):
            return [answer]
        after_a_colon = self._short_answer(re.split("[:=]", sentence)[-1].strip())
        if after_a_colon and self.is_expected(after_a_colon):
            return [after_a_colon]
        if verdict := _VERDICT_AT_THE_END.search(sentence):
            return [] if sentence.endswith("yes , no") else [verdict[1]]
        claim = _REASON.split(sentence)[0]
        total = _SUM.search(claim)
        if total and not _NEGATION_OR_BOUND.search(claim):
            return [self._name(total[1])]
        if _THERE_ARE_NONE.search(claim):
            return [NO if YES in self._expected_kinds else "0"]
        for part in _ASIDE.split(claim):  # "There are 2 objects: one cube and one cone"
            if not _NEGATION_OR_BOUND.search(part):
                answers = [*self._predicate(part), *self._count(part.strip())]
                if answers:
                    return answers
        return [after_a_colon] if after_a_colon else []

    def _predicate(self, words: str) -> list[str]:
        predicates = _PREDICATE.findall(words)
        if not predicates:
            return []
        values = {self._name(word) for word in predicates[-1].split() if word != ","}
        values = {value for value in values if self.is_expected(value)} or values
        return list(values) if len(values) == 1 else []

    def _count(self, words: str) -> list[str]:
        counts = _ANY_COUNT.findall(words)
        return [self._name(counts[0])] if len(counts) == 1 and _COUNT.search(words) else []

    def _only_value(self, words: str) -> str | None:
        mentioned = set(re.findall(r"[#@]\S+", words))
        if len(mentioned) != 1 or _PLAN.match(words):
            return None
        word = mentioned.pop()
        is_denied = _doubts(words) or not {YES, NO}.isdisjoint(words.split())
        return self._name(word) if word.startswith("@") and not is_denied else None

    def _name(self, word: str) -> str:
        """Return the answer that a spelled word stands for."""
        if word.startswith("@"):
            _, value = self._values[int(word[1:])]
            return value
        return word.removeprefix("#")

    def _kind(self, answer: str) -> str:
        """Return the factor of a value, YES for a yes or no, and "#" for a count."""
        if answer in (YES, NO):
            return YES
        return next((factor for factor, value in self._values if value == answer), "#")


def _without_qualifiers(sentence: str) -> str:
    sentence = _SAME_AS.sub(r"\g<same> to", sentence)  # "as the" would start a reason
    return _RESERVATION.sub(" ", _QUALIFIER.sub(r"\g<noun>", sentence)).strip()


def _draws_a_conclusion(sentence: str) -> bool:
    return any(pattern.search(sentence) for pattern in (_CONCLUDES, _TOTAL, _SUM))


def _doubts(sentence: str) -> bool:
    return bool(_HEDGE.search(sentence) or _NEGATION_OR_BOUND.search(sentence))


def _agreed(stated: list[_Stated]) -> str:
    statements = [
        Statement(None if _HEDGE.search(entry.sentence) else entry.answer, entry.lead_in)
        for entry in stated
    ]
    return last_word(statements)

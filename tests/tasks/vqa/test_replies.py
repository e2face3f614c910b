import pytest
from hypothesis import given
from hypothesis import strategies as st

from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id

READ = {
    "2": ["two", "The answer is 2.", "2.0", "There are two.", "**2**", "2 (two)"],
    "0": ["zero", 0, "0."],
    "1": ["One", "There is one."],
    "cube": ["a cube", "Cubes", "It is a block.", "The one on the left is a cube."],
    "sphere": ["ball", "a ball, or sphere"],
    "large": ["big", "It's large!"],
    "small": ["tiny"],
    "yes": [
        True,
        "Yes, there is.",
        '"yes"',
        "Yes, there are two.",
        "**Yes**\nIt is bigger than a cube.",
    ],
    "no": [
        False,
        "No, there is not.",
        "No, it isn't.",
        "No\n\nThe small cone is not red leather.",
        "No, there are no big cubes.",
    ],
    "monkey head": ["Monkey-Head", "monkey_head"],
    "red leather": ["It is made of red  leather."],
}
UNREAD = [
    *(
        "",
        None,
        float("nan"),
        "maybe",
        "nothing",
        "notable",
        "7",
        "12",
        "twelve",
        "2.5",
        "-2",
        "1,000",
    ),
    *("2 or 3", "2-3", "yes/no", "a large cube"),
    *(
        "No, cube, 2, large",
        "No cubes are large.",
        "Yes, it is not a cube.",
        "No. The answer is yes.",
    ),
    *("No, wait, it is a cube.", "Yes, maybe it is a cube.", "No? It is a cube."),
    *("No, I can't tell what the cube is.", "No, I cannot say."),
    *("2 or more", "Maybe yes", "No information is given.", "Unable to tell, no photo is here."),
    *("not a cube", "more than 2", "I have no idea", "No one knows", "It isn't large"),
]


@pytest.mark.parametrize(("reply", "answer"), [(r, a) for a in READ for r in READ[a]])
def test_a_reply_with_one_answer_in_it_is_that_answer(reply, answer):
    assert answer_id(reply) == ANSWERS.index(answer)


@pytest.mark.parametrize("reply", UNREAD)
def test_a_reply_with_none_or_several_is_invalid(reply):
    assert answer_id(reply) == INVALID


def test_every_answer_is_read_and_no_two_together():
    for index, answer in enumerate(ANSWERS):
        assert answer_id(f"I think it is: {answer.upper()}.") == index
        assert {answer_id(f"{answer} or {other}") for other in ANSWERS if other != answer} == {
            INVALID
        }


@given(st.lists(st.sampled_from([*ANSWERS, " ", ".", "-", ","]) | st.text(max_size=3)))
def test_no_reply_is_an_error(parts):
    assert INVALID <= answer_id("".join(parts)) < len(ANSWERS)

"""Reading the answer to a question, in the styles of many models."""

import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import editclevr_hf as ec
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.tasks.replies.thinking import MAX_REPLY
from editclevr_hf.tasks.vqa.evaluate_module import score_batch, summarize
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id, read_answer

# Each of these must give whatever answer stands in place of @.
WRAPPERS = [
    "@",
    "**@**",
    "`@`",
    '"@".',
    "I think it is: @.",
    "\x1b[1;32m@\x1b[0m",
    "@<|im_end|>",
    " @</s>",
    "User: Is there 1 cube or a cone?\nAssistant: @.<end_of_utterance>",
    "I see a cube and a cone. Both are large.\nANSWER: @",
    "I see a cube and a cone.\n<answer>@</answer>",
    "I see 3 cones.\n<answer>\n@\n</answer>\nNo other cube is large.",
    "[ANSWER]@[/ANSWER] There is one cone.",
    "<REASONING>A cube, 5 cones.</REASONING><CONCLUSION>@</CONCLUSION>",
    r"One cube, one cone: \boxed{@}",
    r"Not 5. Thus $\boxed{\text{@}}$",
    "**Final Answer**\n\\[ \\boxed{\\textbf{@}} \\]",
    "The cone is small. <|begin_of_box|>@<|end_of_box|>",
    "<think>5, or a cone?</think><answer>Of 5 cones, <|begin_of_box|>@<|end_of_box|>.</answer>",
    "1. Find the cone.\n2. It is small.\n3. There are 5 of them.\n\n**Final answer:** @",
    "Step 1: no cone is large.\nStep 2: count 5.\n### Answer\n@",
    "**Answer**: @\n\n**Explanation**: There are 5 cones, so the teapot is small.",
    "The answer is @. There are five cones behind the teapot.",
    "The answer is @ because five cones are not small.",
    "The cone is small, so the correct answer is **@**.",
    "I am not sure about the cone, but my final answer is @.",
    "Answer: 5\nFinal answer: @",
    "Answer: 5\nLet me look again.\nAnswer: @",
    "At first I thought the answer is 5. The answer is @.",
    "5. No wait, it is @.",
    "Answer: 5. Actually, it's @.",
    "Answer: @\nWait, let me check the picture. It holds.",
    "Put it in <answer></answer> tags.\n<answer>@</answer>",
    '{"answer": "@"}',
    '```json\n{"reasoning": "Answer: 5. Wait, a cone {", "Final_Answer": "@"}\n```',
    "{'answer': '@', 'why': \"it's the cone\"}",
    '{"answer": "5"} Sorry, I miscounted: {"answer": "@"}',
    "<|channel|>analysis<|message|>5 cones<|end|><|start|>assistant<|channel|>final<|message|>@",
    "analysisThere are 5 cones.assistantfinal@",
    "Is there a cone left of the 5 teapots? @",
    "Options: yes, no, cube, cone, small, large, 0, 1, 2\n\n@",
    "@\n\nThe cone on the left is small, and there are 5 teapots.",
    "The cone is small. The teapot is medium. Therefore, @.",
    "Sure! Let me look at the image.\n@",
    "The material of the far object is unclear, but it has a spout.\n\n@",
    "Answer: @\n\nIt is hard to tell the size of the cone.",
    "@, though it may be partly hidden.",
]
READ = {
    "2": [
        *(
            "two",
            "2.0",
            "There are two.",
            "2 (two)",
            "\uff12",
            "2 cubes",
            "Count: 2",
            "Answer: (2)",
            "1 + 1 = 2",
        ),
        *("There are 2 cubes.", "I count two large red leather objects.", '{"answer": 2}'),
        "2. There is a cube and a cone.",
        "2: one cube and one cone",
        "There are 2 objects: one cube and one cone.",
        "There are 2 objects:\n1. A cube\n2. A cone",
        "There are two objects that are cubes or cones.",
        "There is one cube. There is one cone. So there are two.",
        "Cubes: 1\nCones: 1\nTotal: 2",
        "The number of large cubes is 2.",
        "Of the 5 objects, 2 are cubes.",
        "With one cube and one cone we have **2** in the picture, I believe.",
        "There are 3. Let me recount. There are 2.",
        "Yes, I can help with that. There are two cubes.",
        "There is 1 cube and 1 cone, which makes 2 in total.",
        "Cubes: 1. Cones: 1. 1 + 1 = 2",
        "There are 5 objects in the scene, but only 2 are cubes.",
        "There are 5 objects. The number of things that have the same size as the cone is 2.",
        "There are 2 objects that are not cubes.",
        "I see 2 cubes, one on the left and one on the right.",
    ],
    "0": ["zero", 0, "0.", "None.", "There are none.", "There are no large cubes."],
    "1": ["One", "There is one.", "There is only one cube.", "I see a single cone."],
    "cube": [
        *("a cube", "Cubes", "It is a block.", "The one on the left is a cube.", "Cube-shaped"),
        *("The large object behind the cone is a cube.", "It looks like a cube to me."),
        *("It is a cube, not a cone.", "No, wait, it is a cube.", "Shape: cube"),
        "The object that is large has the shape of a **cube**.",
        "The object that has the same material as the cone is the cube.",
        "The object larger than the cone is a cube.",
        *("The shape is a cube, not a cylinder.", "It's a cube rather than a cylinder."),
    ],
    "sphere": ["ball", "a ball, or sphere"],
    "large": ["big", "It's large!", "The two cubes are large."],
    "small": ["tiny", "The size of the cube is small."],
    "yes": [
        *(
            True,
            "Yes, there is.",
            "Yes, there are two.",
            "Yes it is",
            "Yes, there are more cubes (3) than spheres (2).",
            "Yes, it is a cube.",
            "Yes, actually there are two.",
            '{"answer": true}',
        ),
        *("**Yes**\nIt is bigger than a cube.", "Both are large, so yes.", "I would say yes."),
    ],
    "no": [
        *(False, "No, there is not.", "No, it isn't.", "No, there are no big cubes."),
        *("No\n\nThe small cone is not red leather.", "No, I can't see any cubes."),
        "No - the cube is small and the cone is large.",
    ],
    "blue denim": ["Denim"],
    "monkey head": ["Monkey-Head", "monkey_head"],
    "red leather": ["It is made of red  leather.", "The small cube is made of red leather."],
}
UNREAD = [
    *("", None, "None", float("nan"), "maybe", "nothing", "notable", "a large cube"),
    *("7", "12", "twelve", "2.5", "-2", "1,000", "one hundred", "twenty-one"),
    # Refusals, apologies and errors
    *("No, I can't help with that.", "No. I cannot assist with this request.", "No, sorry."),
    *("No, I can't tell what the cube is.", "No, I cannot say.", "No, I don't know."),
    *("I'm sorry, but no image was provided.", "No, I cannot see the image.", "No problem!"),
    *("No information is given.", "Unable to tell, no photo is here.", "I have no idea"),
    *("No one knows", "Yes, I can help with that.", "Error 2", "It failed after 5 retries"),
    *("No. I can't tell.", "No, I must decline.", "No, I'm not going to answer that."),
    "The size of the cone is unclear. The cube is large.",
    '{"error": {"code": 2}}',
    # Plans and echoes
    *("Step 1: look at the image", "1. Look at the image. 2. Count the cubes.", "Image 1 shows it"),
    *("1. The scene is dim.\n2. The floor is flat.", "Let me look at the cube.", "One moment."),
    *("Is there a cube?", "Are there 2 cones?", "Answer with one of these values, yes or no."),
    *("- cube\n- cone\n- sphere", "cube, cone, sphere", "No, cube, 2, large", "yes\nno"),
    # Hedges and negations
    *("2 or 3", "2-3", "yes/no", "2 or more", "Maybe yes", "2. Or maybe 3.", "Yes and no."),
    *("Yes, maybe it is a cube.", "It is a cube or a cone.", "There are 2 or 3 cubes."),
    *("not a cube", "more than 2", "It isn't large", "No cubes are large.", "It is not **2**."),
    *("The answer is not 2.", "I can't tell whether the answer is yes.", "Answer: 2 or 3"),
    *(r"\boxed{2} or \boxed{3}", "<answer>yes</answer><answer>no</answer>"),
    *("There is a cube. <answer>unknown</answer>", "There are 2. <answer>a banana</answer>"),
    *('{"answer": ["2", "3"]}', 'It is 2. {"answer": null}', "Answer: 2. That's wrong."),
]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_stated_answer_wins(wrapper):
    for answer in ("2", "no", "yes", "cube", "monkey head", "large"):
        assert answer_id(wrapper.replace("@", answer)) == ANSWERS.index(answer), answer


@pytest.mark.parametrize(("reply", "answer"), [(r, a) for a in READ for r in READ[a]])
def test_a_reply_that_states_one_answer_is_that_answer(reply, answer):
    assert answer_id(reply) == ANSWERS.index(answer)


@pytest.mark.parametrize("reply", UNREAD)
def test_a_reply_with_none_or_several_is_invalid_whatever_is_asked(reply):
    for truth in (None, *map(ANSWERS.index, ("2", "no", "cube", "large"))):
        assert answer_id(reply, true_id=truth) == INVALID


@pytest.mark.parametrize(
    ("reply", "truth", "read"),
    [
        ("It is a large cube.", "cone", "cube"),
        ("It is a large cube.", "small", "large"),
        ("There are 3 cubes. They are large.", "1", "3"),
        ("Five. Wait, no. There are 2.", "5", "2"),
        ("There are no cubes.", "yes", "no"),
        ("I don't see any cubes.", "4", "0"),
        ("Yes, it is a cube.", "cube", "yes"),
        ("Yes. Actually, there are two of them.", "no", "yes"),
        ("I count three: a cube, a cone and a torus.", "1", "3"),
    ],
)
def test_the_kind_of_question_picks_among_what_sentences_state(reply, truth, read):
    assert answer_id(reply, true_id=ANSWERS.index(truth)) == ANSWERS.index(read)


def test_every_answer_is_read_and_no_two_together():
    for index, answer in enumerate(ANSWERS):
        assert answer_id(f"I think it is: {answer.upper()}.") == index
        others = [other for other in ANSWERS if other != answer]
        assert {answer_id(f"{answer} or {other}") for other in others} == {INVALID}


OWN_COLORS = ("blue", "light blue", "blue-green", "sky_blue", "türkis", "weiß", "red 2", "gray")
OWN_FACTORS = {"color": OWN_COLORS, "shape": ("cube",)}


@pytest.mark.parametrize("color", OWN_COLORS)
def test_a_specs_own_values_are_read(color):
    spellings = [color, color.upper(), unicodedata.normalize("NFD", color)]
    for word in [*spellings, color.replace("_", " ").replace("-", " ")]:
        for reply in (word, f"The cube is {word}.", json.dumps({"answer": word})):
            assert read_answer(reply, OWN_FACTORS) == color
    answers = ("0", "1", "yes", "no", *OWN_COLORS, "cube")
    assert answer_id(f"Answer: {color.title()}", answers) == answers.index(color)


def test_large_counts_and_synonyms_are_read_in_any_world():
    replies = ["Eleven", "There are 12 cubes.", r"\boxed{9}", "Grey.", "pink"]
    assert [read_answer(reply, OWN_FACTORS) for reply in replies] == ["11", "12", "9", "gray", None]


PIECES = [*ANSWERS, *' .-,:{}[]"\n', "Answer:", "<answer>", r"\boxed{", "Wait, ", " is ", "**"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)))
def test_no_reply_is_an_error(parts):
    assert INVALID <= answer_id("".join(parts)) < len(ANSWERS)


def test_the_module_unwraps_messages_counts_cut_off_thoughts_and_refuses_failed_calls():
    replies = [{"role": "assistant", "content": "Yes."}, ["yes"], "<think>So yes, but", "maybe"]
    figures = summarize(*score_batch(replies, ["yes"] * 4))
    assert [figures[name] for name in ("accuracy", "truncated", "n_invalid")] == [0.5, 0.25, 2]
    for failed in (None, {"error": {"code": 429}}):
        with pytest.raises(ec.InputError, match="fail"):
            score_batch([failed], ["yes"])


def test_a_reply_past_the_limit_is_not_read():
    assert answer_id(" " * MAX_REPLY + "yes") == INVALID

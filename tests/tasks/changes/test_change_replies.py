"""Reading and judging replies that say what changed."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CLEVRTEX, EDITCLEVR

from editclevr_hf.data.references import read_truth
from editclevr_hf.language.prompts import changes_prompt
from editclevr_hf.tasks.changes.judging import judge_reply
from editclevr_hf.tasks.changes.reading import read_changes
from editclevr_hf.tasks.thinking import MAX_REPLY
from editclevr_hf.tasks.vqa.reading import answer_id

OF_EDITS = ("change_exact", "change_detected", "change_object", "change_factor", "change_value")

VOCABULARY = EDITCLEVR.vocabulary
CUBE = {"size": "small", "color": "red", "material": "metal", "shape": "cube"}
SCENE = [CUBE, CUBE | {"shape": "sphere", "size": "large"}, CUBE | {"color": "gray"}]
ENTRY = {"object": CUBE, "attribute": "color", "new_value": "blue"}


def reply(*entries):
    return json.dumps({"changes": entries})


RIGHT, NOTHING = reply(ENTRY), reply()


def judged(text, after=(CUBE | {"color": "blue"}, *SCENE[1:])):
    edits = [
        {"object": index, "factor": factor}
        for index, kind in enumerate(after)
        for factor in kind
        if kind[factor] != SCENE[index][factor]
    ]
    row = {"objects_before": SCENE, "objects_after": after, "edit_factor": "none", "edits": edits}
    return judge_reply(text, read_truth(row, VOCABULARY), VOCABULARY)


@pytest.mark.parametrize(
    "text",
    [
        RIGHT,
        RIGHT.upper(),
        f"It is [below]:\n```json\n{json.dumps(json.loads(RIGHT), indent=2)}\n```\nDone :}}",
        f"<think>Maybe {NOTHING}, or the sphere turned green?</think>{RIGHT}",
        f"It may be {NOTHING}</think>\n{RIGHT}<thinking>or {NOTHING}",
        f"The red cube turned blue. Nothing else changed.\n{RIGHT}\nFinal answer: {RIGHT}",
        f"{changes_prompt(VOCABULARY.factors)}\n{RIGHT}",
        json.dumps({"objects": SCENE}) + RIGHT,
        json.dumps([ENTRY]),
        json.dumps(ENTRY),
        json.dumps({"answer": {"Changes": [dict(reversed(ENTRY.items()))]}}),
        str(json.loads(RIGHT)),
        RIGHT.replace('"attribute"', "attribute").replace("}]", ",},]"),
        reply(ENTRY, ENTRY),
        reply({"object": "the tiny red shiny block", "Attribute": "Colour", "new value": "Blue."}),
        reply(ENTRY | {"object": {"colour": "Red", "shape": "box", "size": None, "place": [1, 2]}}),
        f"[THINK]maybe {NOTHING}[/THINK]{RIGHT}",
        f"[{RIGHT}]",
        RIGHT.replace("new_value", r"new\_value").replace('"blue"}', '"blue"} // this one\n'),
        reply(ENTRY | {"object": CUBE | {"material": "shiny metal"}, "new_value": "blue cube"}),
        f"The sphere is present in both images. The gray cube appears darker.\n{RIGHT}",
        f"Let me see if the sphere turned green.\nSphere:\n- No change.\n{RIGHT}",
        "In the second image, the red cube has turned blue, with no other changes.",
        "The only change is that the red cube is now blue instead of red. No further changes.",
        "One object changed: the red cube turned blue in the second image.",
        "the red cube turned blue",
        "The sphere is larger than the cubes. The red cube turned blue.",
        "The **small red metallic cube** is now *blue*!",
        "There are three objects. The color of the cube changed from red to blue.",
        "The red cube on the left changed colour to blue, while the sphere did not change.",
        "The red cube left of the large sphere was replaced by a small blue cube.",
    ],
)
def test_a_right_reply_is_read_however_it_is_written(text):
    assert judged(text) == dict.fromkeys(OF_EDITS, 1) | {"unparsed": 0}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot tell.",
        "There is a red cube and a sphere.",
        "Something changed.",
        RIGHT[:-2] + ', {"object": {"size"',
        f"<think>{RIGHT}",
        f"{RIGHT} or {NOTHING}",
        f"{NOTHING} But the red cube turned blue.",
        f"{RIGHT} The sphere became green.",
        reply(ENTRY, ENTRY | {"new_value": "green"}),
        reply(ENTRY | {"new_value": "blue or green"}),
        reply(ENTRY | {"new_value": ["blue", "green"]}),
        reply(ENTRY | {"attribute": "color/shape"}),
        reply({"object": CUBE, "attribute": "color"}),
        RIGHT.replace('"new_value"', '"new_value": "green", "NEW_VALUE"'),
        f"The red cube turned blue, or maybe green.\n{RIGHT}",
        f"{RIGHT}\nAlternatively, the red cube might have turned green.",
        f"{RIGHT}\nActually, nothing changed.",
        f"{NOTHING}\nThe red cube turned blue. The cube changed.",
        f'{RIGHT[:-1]}, "alternative": {NOTHING}}}',
        reply(ENTRY | {"attribute": "position", "new_value": "unchanged"}),
        reply(ENTRY | {"attribute": "present", "new_value": False}),
        "I cannot tell whether the images are identical.",
        "The images look the same. However, the red cube is blue in the second image.",
        "The images are identical. The only difference is the color of the cube.",
        "The blue cube replaced the red cube.",
        "The red cube became less shiny.",
        "The red cube turned blue. The sphere is larger.",
        "The red cube turned blue, and the sphere looks much smaller than before.",
        "The red cube turned blue/orange.",
        "The red cube turned blue. Actually, green.",
        '{"changes": null}',
        changes_prompt(VOCABULARY.factors),
        "- [ ] color",
        "The red cube turned blue or green.",
        "The red cube turned blue. Or green.",
        "Maybe the red cube turned blue.",
        "Has the red cube turned blue?",
        "The red cube has not turned blue.",
        "The red cube turned blue. Nothing changed.",
        "The red cube turned blue and green.",
        "The red cube changed its color.",
        "Nothing changed except the sphere.",
        " " * MAX_REPLY + RIGHT,
    ],
    ids=lambda text: text.strip()[:40],
)
def test_a_reply_without_one_answer_is_unparsed_and_wrong(text):
    assert judged(text) == dict.fromkeys(OF_EDITS, 0) | {"unparsed": 1}
    assert judged(text, SCENE) == {"false_alarm": 1, "unparsed": 1}


@pytest.mark.parametrize(
    "text",
    [
        *(NOTHING, "Here is the JSON:\n```json\n[]\n```", "No changes.", "None"),
        *("The images are identical.", "The scene is unchanged.", "I don't see any changes."),
        *("None of the objects changed.", "No changes in color, shape, size, or material."),
        f"The red cube is present in both images.\n{NOTHING}",
    ],
)
def test_saying_that_nothing_changed_is_read(text):
    assert judged(text, SCENE) == {"false_alarm": 0, "unparsed": 0}
    assert judged(text) == dict.fromkeys((*OF_EDITS, "unparsed"), 0)


@pytest.mark.parametrize(
    ("text", "right"),
    [
        (reply(ENTRY | {"new_value": "orange"}), "detected object factor"),
        (reply(ENTRY | {"object": SCENE[2]}), "detected factor value"),
        (reply(ENTRY | {"object": CUBE | {"color": "blue"}}), "detected factor value"),
        ("The cube turned blue.", "detected factor value"),  # there are two
        ("The red cube grew.", "detected object"),
        ("The red cube moved.", "detected object"),
        (reply(ENTRY, ENTRY | {"object": SCENE[1]}), "detected"),
        ("The red cube turned blue. It also moved.", "detected"),
        ("The red cube turned blue. The sphere is no longer there.", "detected"),
        ("The orange sphere turned blue.", "detected factor value"),
    ],
)
def test_each_mistake_fails_its_own_figures(text, right):
    passed = {name.removeprefix("change_") for name, score in judged(text).items() if score}
    assert passed == set(right.split()) and judged(text, SCENE)["false_alarm"] == 1


def test_listing_every_possible_change_scores_nothing():
    values = [(f, value) for f, names in VOCABULARY.factors.items() for value in names]
    entries = [
        {"object": kind, "attribute": factor, "new_value": value}
        for kind, (factor, value) in itertools.product(SCENE, values)
    ]
    assert not any(judged(reply(*entries))[name] for name in OF_EDITS)


def test_names_of_several_words_and_thinking_are_read_in_the_textured_world():
    [claim] = read_changes("The rusty-metal monkey is now green tiled.", CLEVRTEX.factors)
    assert (dict(claim.object)["shape"], claim.value) == ("monkey head", "green tiled")
    assert answer_id("<think>2 or 3? Not 3.</think> two") == 2


PIECES = [*"{}[]\",:'.?\n\\", "changes", "object", "attribute", "new_value", "null", "1e999", RIGHT]
PIECES += [
    "<think>",
    "</think>",
    "the",
    "red",
    "cube",
    "turned",
    "blue",
    "or",
    "not",
    "from",
    "to",
    "left",
    "moved",
    "color",
    "�",
]
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(PIECES),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*ENTRY, "changes", "color"]), inner, max_size=4)
    ),
)


@settings(max_examples=300)
@given(st.text() | st.lists(st.sampled_from(PIECES)).map(" ".join) | JSON.map(json.dumps))
@pytest.mark.slow
def test_no_reply_crashes_the_reader(text):
    scores = judged(text)
    assert not (scores["unparsed"] and scores["change_detected"])


@pytest.mark.parametrize(
    "piece", ["[", '{"a":', "[] ", "{ ", ", ", "red ", "the cube turned ", "no "]
)
def test_long_repetitions_are_read_to_the_end(piece):
    assert judged(piece * (MAX_REPLY // len(piece)))["change_exact"] == 0

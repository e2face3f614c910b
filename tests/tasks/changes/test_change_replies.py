"""Reading and judging replies that say what changed."""

import itertools
import json
import unicodedata
from dataclasses import replace

import pytest
from datasets import load_dataset
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CLEVRTEX, EDITCLEVR

import editclevr_hf as ec
from editclevr_hf.data.references import read_truth
from editclevr_hf.language.prompts import changes_prompt
from editclevr_hf.scenes.edits import EditRecord
from editclevr_hf.tasks.changes.claims import Claim
from editclevr_hf.tasks.changes.judging import judge_reply
from editclevr_hf.tasks.changes.reading import read_changes
from editclevr_hf.tasks.changes.task import TASK
from editclevr_hf.tasks.replies.thinking import MAX_REPLY
from editclevr_hf.tasks.vqa.reading import answer_id

OF_EDITS = (
    "correct",
    "change_f1",
    "change_exact",
    "change_detected",
    "change_object",
    "change_factor",
    "change_value",
)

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
        reply(ENTRY | {"new_value": "dark blue"}),
        # Marks and wrappers
        f"The sphere may have turned green.\n**Final answer:**\n```json\n{RIGHT}\n```",
        f"The sphere wobbles. {NOTHING}\n<answer>{RIGHT}</answer>",
        f"<|begin_of_box|>{RIGHT}<|end_of_box|>",
        f"\\boxed{{{RIGHT}}}",
        f"\x1b[32m{RIGHT}\x1b[0m<|im_end|>",
        f"<|channel|>analysis<|message|>{NOTHING}<|end|><|channel|>final<|message|>{RIGHT}",
        json.dumps({"reasoning": "Wait, a brace } is odd. Answer: none", "changes": [ENTRY]}),
        json.dumps({"answer": RIGHT}),
        json.dumps({"answer": "The red cube turned blue."}),
        json.dumps({"changes": ["the red cube turned blue"]}),
        reply(CUBE | {"attribute": "color", "new_value": "blue"}),
        reply(ENTRY | {"object": "the cube", "old_value": "red"}),
        "The sphere glows oddly.\nAnswer: The red cube turned blue.\nExplanation: it glows.",
        "The sphere wobbles, or does it? In summary, the red cube turned blue.",
        r"$\boxed{\text{The red cube turned blue}}$",
        # Reasoning around the JSON, and second thoughts
        f"The camera moved a little.\n{RIGHT}",
        f"The red cube turned blue, or maybe green.\n{RIGHT}",
        f"{RIGHT}\nThe red cube is now blue, which stands out vividly. No other object changed.",
        f"{RIGHT}\nIf nothing had changed, I would reply {NOTHING}",
        f"{NOTHING}\nWait, I missed one.\n{RIGHT}",
        f"{NOTHING}\nLooking more closely, I was too quick:\n```json\n{RIGHT}\n```",
        f"My first guess: {NOTHING}\n{RIGHT}",
        f"{RIGHT}\nWait, let me check the sphere. It is unchanged.",
        f"I first thought that the sphere turned green, but it did not.\n{RIGHT}",
        "The sphere turned green. Actually, no: the red cube turned blue.",
        "At first I thought the sphere moved, but it did not. The red cube turned blue.",
        f"{RIGHT}\nActually, the cube is the only object that changed.",
        f"{RIGHT}\nThe gray cube is partly hidden, but it seems unchanged too.",
        # Wordings
        "## Changes\n\nThe red cube turned blue.\n\n## Unchanged\n\n- the sphere",
        "| Object | Before | After |\n|---|---|---|\n| Cube | red | blue |\n| Ball | red | red |",
        "the small red cube became blue",
        "the tiny red shiny block that is to the left of the big ball changed to blue",
        "Someone changed the red cube to blue.",
        "The red cube's color has been changed to blue.",
        "The red cube changed color. It is now blue.",
        "The cube that was red is now blue.",
        "The blue cube was red before.",
        "The cube is now blue (it was red).",
        "The cube is red in the first image but blue in the second.",
        "The red cube is no longer red; it is blue.",
        "There is a blue cube instead of the red cube.",
        "Small red cube: red -> blue",
        "In the first image, there is a small red cube. In the second image, this cube is blue.",
        "I cannot tell for sure, but my best guess is that the red cube turned blue.",
        f"Objects added: []\nObjects removed: []\n{RIGHT}",
        f"{RIGHT}\nI compared these:\n- large sphere\n- gray cube",
        "Changes:\n1. **Red cube**: color changed from red to blue\n2. Sphere: no change",
        "Object: small red metal cube\nAttribute: color\nNew value: blue",
        "The images are identical, except that the red cube turned blue.",
        "The images look the same. However, the red cube is blue in the second image.",
    ],
)
def test_a_right_reply_is_read_however_it_is_written(text):
    assert judged(text) == dict.fromkeys(OF_EDITS, 1) | {"unparsed": 0}


@pytest.mark.parametrize(
    "sentence",
    [
        "The camera moved a little.",
        "The camera angle is slightly different, so the objects appear shifted.",
        "The viewpoint rotated to the left and zoomed in.",
        "The lighting changed, and the shadow of the sphere is longer.",
        "The sphere looks darker because of the lighting.",
        "Everything else stayed the same.",
        "All other objects remain unchanged.",
        "No other changes were observed.",
        "No objects were added, removed, or moved.",
        "The sphere and the gray cube did not change.",
        "The large sphere is still in the same place.",
        "Its size, shape and material are the same.",
        "The gray background is identical.",
        "The sphere is red.",
        "The sphere is still red.",
        "The sphere is unchanged. Same for the gray cube.",
        "I thought the sphere moved, but it is only the camera.",
        "The sphere stayed where it was.",
        "Neither the sphere nor the gray cube changed.",
        "The sphere appears slightly shifted, but this is due to the camera.",
        "The first image shows a red cube, a large sphere and a gray cube.",
        "The second image shows a blue cube, a sphere, and a gray cube.",
        "Both images contain three objects.",
        "Sure! Here is my comparison of the two images.",
        "After carefully comparing the images, I found one change.",
        "I hope this helps! Let me know if you need more.",
    ],
)
def test_a_harmless_sentence_costs_nothing(sentence):
    assert judged(f"The red cube turned blue. {sentence}")["correct"] == 1
    assert judged(f"{sentence} The red cube turned blue.")["correct"] == 1
    assert judged(f"{sentence}\n{RIGHT}\n{sentence}")["correct"] == 1


@pytest.mark.parametrize(
    "claim",
    [
        "the sphere levitated",
        "the sphere is in a different location",
        "the sphere is green",
        "the sphere is green in the second image",
        "the sphere is larger",
        "the sphere looks much smaller than before",
        "the sphere is not the same",
        "the sphere is not there",
        "the sphere lost its shine",
        "the sphere is nowhere to be seen",
        "the sphere no longer exists",
        "the sphere too",
        "so did the sphere",
        "actually, green",
        "there is a green cylinder",
        "a cylinder showed up",
        "a vase stands on the left",
        "it melted",
        "it also moved",
        "both cubes moved",
        "something else changed",
        "two objects changed",
        "another object is gone",
        "nothing else changed except the sphere",
        "the camera moved and the sphere melted",
        "in the background the sphere moved",
        "the sphere kept its size but turned green",
        "the sphere and the gray cube swapped places",
        "die Kugel ist weg",
        "the sphere has left the scene",
        "the sphere is closer to the camera",
        "the sphere is on the right in the second image",
        "the sphere was there before",
        "only the sphere stayed the same",
        "the others are different",
        "the scene has a dog",
        "same for the sphere",
        "the same thing happened to the sphere",
        "the sphere is still purple",
        "a vase appeared in the background",
    ],
)
def test_a_reply_with_one_more_claim_is_never_exact(claim):
    for joint in (". ", ", and ", "\n- "):
        assert judged(f"The red cube turned blue{joint}{claim}.")["change_exact"] == 0, joint


GREEN_CYLINDER = (("color", "green"), ("shape", "cylinder"))
WORDINGS = {
    ("position", "moved"): [
        *("moved", "is in a different location", "changed its location", "has a new position"),
        *(
            "was moved a little to the left",
            "is now behind the sphere",
            "shifted closer to the camera",
        ),
        *("is no longer in the same place", "moved from the left to the right of the red cube"),
        "moved, and is now between the cube and the sphere",
    ],
    ("presence", "removed"): [
        *("is missing", "has disappeared", "is gone", "is no longer there", "is not there anymore"),
        *("has been removed from the scene", "is not in the second image", "was taken away"),
        *("is only in the first image", "is in the first image but not in the second"),
        "There is no longer a green cylinder.",
    ],
    ("presence", "added"): [
        *(
            "has been added",
            "has appeared",
            "has been newly placed",
            "is new",
            "was not there before",
        ),
        *("is missing in the first image", "is only in the second image"),
        *("A green cylinder appears.", "There is now a green cylinder next to the cube."),
        *("A new green cylinder is on the left.", "Added:\n- a green cylinder"),
    ],
    ("material", "metal"): ["changed to metallic", "became shiny", "is now made of metal"],
    ("shape", "cube"): ["turned into a block", "was replaced with a cube", "is now a cube"],
    ("size", "larger"): ["grew", "got bigger", "increased in size", "is now 12.5% larger"],
    ("color", ""): ["changed its color", "has a slightly different hue", "looks a bit redder"],
    ("rotation", "turned"): ["rotated", "turned 20 degrees clockwise", "changed its orientation"],
}


@pytest.mark.parametrize(("change", "words"), [(c, w) for c in WORDINGS for w in WORDINGS[c]])
def test_the_usual_wordings_of_change_captions_are_read(change, words):
    text = words if words[0].isupper() else f"The green cylinder {words}."
    report = read_changes(text, VOCABULARY.factors)
    assert report.claims == (Claim(GREEN_CYLINDER, *change),)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot tell.",
        "No, I can't help with that.",
        "I'm sorry, I am unable to compare images, so I see no changes.",
        "Step 1: look at the images",
        "The camera moved.",
        "The sphere did not change.",
        "Nothing moved.",
        "I cannot detect changes in images.",
        "The sphere is green.",
        f"{RIGHT}\n{NOTHING}",
        f"{RIGHT}, but it could also be {NOTHING}",
        f"{RIGHT}\nNothing changed.",
        f"{RIGHT}\nWait, that's wrong.",
        f"{RIGHT}\nThe sphere also melted.",
        f"{RIGHT} <answer>I don't know</answer>",
        "There is a red cube and a sphere.",
        RIGHT[:-2] + ', {"object": {"size"',
        f"<think>{RIGHT}",
        f"{RIGHT} or {NOTHING}",
        f"{NOTHING} But the red cube turned blue.",
        f"{RIGHT} The sphere became green.",
        reply(ENTRY, ENTRY | {"new_value": "green"}),
        reply(ENTRY | {"new_value": "blue or green"}),
        reply(ENTRY | {"new_value": ["blue", "green"]}),
        reply(ENTRY | {"attribute": "color/shape"}),
        RIGHT.replace('"new_value"', '"new_value": "green", "NEW_VALUE"'),
        f"{RIGHT}\nAlternatively, the red cube might have turned green.",
        f"{NOTHING}\nThe red cube turned blue. The cube changed.",
        f'{RIGHT[:-1]}, "alternative": {NOTHING}}}',
        reply(ENTRY | {"attribute": "position", "new_value": "unchanged"}),
        reply(ENTRY | {"attribute": "present", "new_value": False}),
        "I cannot tell whether the images are identical.",
        "The blue cube replaced the red cube.",
        "The red cube became less shiny.",
        "The red cube turned blue/orange.",
        '{"changes": null}',
        changes_prompt(VOCABULARY.factors),
        reply({"object": dict.fromkeys(CUBE, "..."), "attribute": "...", "new_value": "..."}),
        reply({"object": CUBE, "attribute": "...", "new_value": "..."}),
        f"I am unable to view the images, so here is an empty list: {NOTHING}",
        f"{RIGHT}\nIgnore that.",
        "- [ ] color",
        "The red cube turned blue or green.",
        "The red cube turned blue. Or green.",
        "Maybe the red cube turned blue.",
        "Has the red cube turned blue?",
        "The red cube has not turned blue.",
        "The red cube turned blue. Nothing changed.",
        "The red cube turned blue and green.",
        " " * MAX_REPLY + RIGHT,
    ],
    ids=lambda text: text.strip()[:40],
)
def test_a_reply_without_one_answer_is_unparsed_and_wrong(text):
    assert judged(text) == dict.fromkeys(OF_EDITS, 0) | {"unparsed": 1}
    assert judged(text, SCENE) == {"correct": 0, "false_alarm": 0, "unparsed": 1}


@pytest.mark.parametrize(
    "text",
    [
        *(NOTHING, "Here is the JSON:\n```json\n[]\n```", "No changes.", "None"),
        *("The images are identical.", "The scene is unchanged.", "I don't see any changes."),
        *("None of the objects changed.", "No changes in color, shape, size, or material."),
        f"The red cube is present in both images.\n{NOTHING}",
        *("the scene remains the same", "no change was made", "the two scenes seem identical"),
        *("the scene is the same as before", "nothing was modified", "there is no difference"),
        *(
            "No, nothing has changed.",
            "Changes: none",
            "I could not find any changes.",
            "I cannot detect any change.",
            '{"changes": "none"}',
            "Answer: []",
        ),
        *("Only the camera moved.", "The camera moved a little. Everything else is the same."),
        *("Apart from the lighting, nothing changed.", "No objects were added, moved or changed."),
        "The viewpoint is different, but the objects are the same.",
        f"{RIGHT}\nActually, nothing changed.",
        f"It is hard to tell whether the sphere moved, but I think not.\n{NOTHING}",
        *("I can't spot any differences.", "They're the same."),
        "I compared every object and could not find any change.",
    ],
)
def test_saying_that_nothing_changed_is_read(text):
    assert judged(text, SCENE) == {"correct": 1, "false_alarm": 0, "unparsed": 0}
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
        ("The red cube changed its color.", "detected object factor"),
        (reply({"object": CUBE, "attribute": "color"}), "detected object factor"),
        ("Nothing changed except the red cube.", "detected object"),
        ("The red cube.", "detected object"),
        ("Something changed.", "detected"),
        (reply(ENTRY, ENTRY | {"object": SCENE[1]}), "detected f1"),
        ("The red cube turned blue. It also moved.", "detected object f1"),
        ("The red cube turned blue. The sphere is no longer there.", "detected f1"),
        ("The orange sphere turned blue.", "detected factor value"),
    ],
)
def test_each_mistake_fails_its_own_figures(text, right):
    passed = {name.removeprefix("change_") for name, score in judged(text).items() if score}
    assert passed == set(right.split()) and judged(text, SCENE)["false_alarm"] == 1


def test_f1_counts_single_changes():
    after = (CUBE | {"color": "blue"}, SCENE[1] | {"size": "small"}, SCENE[2])
    both = "The red cube turned blue, and the sphere shrank."
    replies = [both, RIGHT, f"{both} The gray cube moved.", "The red cube moved. The ball shrank."]
    scores = [judged(text, after) for text in replies]
    assert [score["change_f1"] for score in scores] == pytest.approx([1, 2 / 3, 4 / 5, 1 / 2])
    assert [score["correct"] for score in scores] == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("kind", "text", "correct", "right_object"),
    [
        ("hue", reply(ENTRY | {"attribute": "hue", "new_value": "changed"}), 1, 1),
        ("hue", reply(ENTRY | {"new_value": "orange"}), 1, 1),
        ("hue", "The hue of the red cube shifted slightly.", 1, 1),
        ("hue", reply(ENTRY | {"new_value": "orange or brown"}), 0, 1),
        ("hue", "The red cube moved.", 0, 1),
        ("hue", "The red cube changed hue, and so did the sphere.", 0, 0),
        ("scale", reply(ENTRY | {"attribute": "Scale", "new_value": "changed"}), 1, 1),
        ("scale", reply(ENTRY | {"attribute": "size", "new_value": "slightly larger"}), 1, 1),
        ("scale", "The red cube grew a little.", 1, 1),
        ("scale", "The red cube shrank.", 0, 1),
        ("shift", reply(ENTRY | {"attribute": "location", "new_value": "left, a bit"}), 1, 1),
        ("shift", "The gray cube moved.", 0, 0),
        ("turn", reply(ENTRY | {"attribute": "orientation", "new_value": "rotated"}), 1, 1),
        ("turn", "The red cube turned.", 1, 1),
        ("turn", "The small red cube", 0, 1),
    ],
)
def test_on_a_graded_pair_the_object_counts_whatever_is_said_of_it(
    kind, text, correct, right_object
):
    row = {"objects_before": SCENE, "objects_after": SCENE, "edit_factor": "none", "edits": []}
    record = EditRecord(kind, 0, old_value="1", new_value="1.1", amount=10)
    truth = replace(read_truth(row, VOCABULARY), edits=(record,))
    scores = judge_reply(text, truth, VOCABULARY)
    assert (scores["correct"], scores["change_object"]) == (correct, right_object)


@pytest.mark.parametrize(("degrees", "right_object"), [(20, 0), (80, 1)])
def test_a_hue_far_from_its_name_may_be_called_by_another(degrees, right_object):
    scene = [
        {"color": "red", "material": "metal", "size": "large", "shape": shape}
        for shape in ("cube", "sphere")
    ]
    row = {"objects_before": scene, "objects_after": scene, "edit_factor": "none", "edits": []}
    truth = replace(read_truth(row, VOCABULARY), edits=(EditRecord("hue", 0, amount=degrees),))
    for shape, expected in [("cube", right_object), ("sphere", 0)]:
        scores = judge_reply(f"The large brown metal {shape} changed its hue.", truth, VOCABULARY)
        assert (scores["change_object"], scores["unparsed"]) == (expected, 0)


def test_the_right_reply_and_the_caption_of_every_challenge_pair_are_correct(challenge):
    for suite in ("mixed", "graded_hue", "graded_scale", "graded_shift", "graded_turn"):
        rows = list(load_dataset(str(challenge), suite, split="test"))
        for seed in range(3):
            for row in ec.with_text(rows, seed=seed):
                for text in (TASK.right_reply(row), row["change_caption"]):
                    assert TASK.judge_alone(text, row)["correct"] == 1, text


OWN_COLORS = ("blue", "light blue", "blue-green", "black_and_white", "türkis", "weiß")


@pytest.mark.parametrize("color", OWN_COLORS)
def test_a_specs_own_words_are_read(color):
    factors = {"color": ("red", *OWN_COLORS), "surface_finish": ("matte",), "shape": ("cube",)}
    spellings = [color, color.upper(), unicodedata.normalize("NFD", color), color.replace("_", " ")]
    for word in spellings:
        cube = {"color": word, "surface_finish": "matte"}
        texts = {
            f"The red cube turned {word}.": ("red", color),
            f"The {word} cube turned red.": (color, "red"),
            reply({"object": cube, "attribute": "color", "new_value": "red"}): (color, "red"),
            reply({"object": "red", "attribute": "color", "new_value": word}): ("red", color),
        }
        for text, colors in texts.items():
            [claim] = read_changes(text, factors).claims
            assert (dict(claim.object)["color"], claim.value) == colors, text


def test_listing_every_possible_change_scores_nothing():
    values = [(f, value) for f, names in VOCABULARY.factors.items() for value in names]
    entries = [
        {"object": kind, "attribute": factor, "new_value": value}
        for kind, (factor, value) in itertools.product(SCENE, values)
    ]
    assert not any(judged(reply(*entries))[name] for name in OF_EDITS)


def test_names_of_several_words_and_thinking_are_read_in_the_textured_world():
    [claim] = read_changes("The rusty-metal monkey is now green tiled.", CLEVRTEX.factors).claims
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
    *("and", "but", "it", "is", "same", "now", "except", "camera", "swapped", "Answer:", "Wait,"),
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "piece", ["[", '{"a":', "[] ", "{ ", ", ", "red ", "the cube turned ", "no "]
)
def test_long_repetitions_are_read_to_the_end(piece):
    assert judged(piece * (MAX_REPLY // len(piece)))["change_exact"] == 0

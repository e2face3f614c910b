import re
from collections import Counter, defaultdict
from contextlib import suppress

import pytest
from naive_interpreter import IllPosed, answer
from support import CLEVRTEX, python, require_blender, stored_rows

from editclevr_hf.language.generation import generate_questions
from editclevr_hf.language.programs import ANSWERS, RELATIONS, Facts, relationships_in
from editclevr_hf.language.templates import templates_for
from editclevr_hf.specs.images import plan_image

SYNONYMS = {"sphere": "ball", "cube": "block", "small": "tiny", "large": "big", "torus": "tori"}

TEMPLATES = templates_for(tuple(CLEVRTEX.factors))


@pytest.fixture(scope="module")
def asked():
    """Each image's variant, objects, camera and questions."""
    require_blender()
    images = []
    for variant in ("super_easy", "super_hard"):
        for index in range(150):
            shot = plan_image(CLEVRTEX, f"clevrtex_{variant}_train", index)
            things = shot.scene.objects
            facts = Facts([thing.attributes for thing in things], relationships_in(shot.scene))
            objects = [{**thing.attributes, "position": thing.position} for thing in things]
            questions = generate_questions(
                shot.image_id, facts, CLEVRTEX.types[f"clevrtex_{variant}_train"].world.types
            )
            images.append((variant, objects, shot.scene.studio.camera.position, questions))
    return images


@pytest.fixture(scope="module")
def questions(asked):
    return [question for *_, questions in asked for question in questions]


@pytest.mark.slow
def test_stored_programs_give_the_stored_answers(textured):
    for row in stored_rows(textured, "clevrtex_super_hard_train"):
        objects = [record | CLEVRTEX.vocabulary.attributes_of(record) for record in row["objects"]]
        for question in row["questions"]:
            assert (
                answer(question["program"], objects, row["camera"]) == ANSWERS[question["answer"]]
            )


@pytest.mark.slow
def test_left_means_left_in_the_picture(textured):
    for row in stored_rows(textured, "clevrtex_super_hard_train"):
        middles = [(record["bbox"][0] + record["bbox"][2]) / 2 for record in row["objects"]]
        leftmost, rightmost = middles.index(min(middles)), middles.index(max(middles))
        assert leftmost in row["relationships"]["left"][rightmost]


@pytest.mark.slow
def test_none_is_ill_posed_degenerate_or_repeated(asked):
    for _, objects, camera, questions in asked:
        assert len({q["question"] for q in questions}) == len(questions)
        assert len({str(q["program"]) for q in questions}) == len(questions)
        for question in questions:
            program, expected = question["program"], ANSWERS[question["answer"]]
            assert answer(program, objects, camera) == expected
            for index in (i for i, node in enumerate(program) if node["function"] == "relate"):
                with suppress(IllPosed):
                    assert answer(program, objects, camera, whole_scene_at=index) != expected


@pytest.mark.slow
def test_counts_and_balance(asked, questions):
    assert 41.5 < len(questions) / len(asked) <= 42
    assert len({question["question_id"] for question in questions}) == len(questions)
    assert {question["answer"] for question in questions} == set(range(28))
    assert list(Counter(t.family for t in TEMPLATES).values()) == [5, 5, 5, 5, 18, 12, 9, 7, 4]
    answers = defaultdict(Counter)
    for question in questions:
        answers[question["template"]][ANSWERS[question["answer"]]] += 1
    for template in TEMPLATES:  # so none is never asked, or never true
        assert len(answers[template.name]) > 1, template.name
        assert answers[template.name]["yes"] == answers[template.name]["no"]


def test_no_wording_is_written_twice():
    texts = [text for template in TEMPLATES for wording in template.wordings for text in wording]
    assert len(set(texts)) == len(texts)


@pytest.mark.slow
def test_the_text_names_what_its_program_uses_and_never_the_answer(questions):
    for question in questions:
        text = question["question"]
        values = Counter(value for node in question["program"] for value in node["value_inputs"])
        for value in (*ANSWERS[9:], *RELATIONS):
            pattern = rf"\b({value.removesuffix('on')}|{SYNONYMS.get(value, value)})"
            assert len(re.findall(pattern, text)) == values[value], (text, value)
        assert re.fullmatch(r"[A-Z][\w ,.-]+\?", text)
        assert not re.search(r"  |\ba [aeiou]|\ban [^aeiou]|toruss|icosahedrons", text)
        program = question["program"]
        for node in (node for node in program if node["function"].startswith("query_")):
            earlier = program[program[node["inputs"][0]]["inputs"][0]]
            while earlier["function"].startswith("filter_"):
                assert earlier["function"] != node["function"].replace("query", "filter")
                earlier = program[earlier["inputs"][0]]


@pytest.mark.slow
def test_descriptions_never_name_a_held_out_type(asked):
    held_out = [
        f"{k['size']} {k['material']} {k['shape']}"
        for k in CLEVRTEX.types["clevrtex_cood_test"].world.types
    ]
    pattern = re.compile("|".join(held_out))
    assert not any(pattern.search(q["question"]) for *_, questions in asked for q in questions)


def test_a_scene_that_allows_few_questions_ends_with_those():
    kind = CLEVRTEX.types["clevrtex_super_hard_train"].world.types[0]
    triplets = Facts([kind] * 3, {relation: [[], [], []] for relation in RELATIONS})
    assert 0 < len(generate_questions("triplets", triplets, [kind])) < 42


@pytest.mark.slow
def test_questions_are_the_same_in_another_process(textured):
    code = (
        "from editclevr_hf.data.image_rows import make_row;"
        "from editclevr_hf.data.manifest import Settings; import editclevr_hf as ec;"
        "made = 'clevrtex_cood_test', 3, Settings('fast', 0, 4), ec.open_renderer('fast');"
        "print(make_row(ec.Spec.load('clevrtex'), *made)['checksum'])"
    )
    assert python("-c", code).strip() == stored_rows(textured, "clevrtex_cood_test")[3]["checksum"]

"""The rules of images with questions."""

from collections import Counter

from editclevr_hf.builder.validate.frame_rules import (
    Violations,
    check_boxes,
    check_layout,
    check_pictures,
)
from editclevr_hf.data.columns import restore_scene
from editclevr_hf.data.manifest import Origin
from editclevr_hf.data.schema import Row
from editclevr_hf.language.programs import (
    Facts,
    Program,
    answers_of,
    as_answer,
    borderline_readings,
    choices_of,
    execute,
    from_stored,
    holds_in,
    is_degenerate,
    relationships_in,
)
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.specs.spec import Spec


def check_row(spec: Spec, split: str, row: Row, origin: Origin) -> Violations:
    """Yield the rules that a row breaks. Malformed pictures end the checking early."""
    malformed = list(check_pictures(spec, split, row["image"], row["mask"], row["objects"]))
    if malformed:
        yield from malformed
        return
    variant = spec.splits[split].condition or ""
    scene = restore_scene(spec, row)
    facts = Facts([thing.attributes for thing in scene.objects], relationships_in(scene))
    for index, attributes in enumerate(facts.objects):
        if not spec.types[split].world.allows(attributes):
            description = " ".join(attributes.values())
            yield "held-out type", f"object {index} is a {description}, in {variant or split}"
    yield from check_boxes(row["mask"], row["objects"])
    yield from check_layout(spec, scene, row["mask"], row["objects"])
    expected = {"variant": variant, "engine": origin.engine, "relationships": facts.relationships}
    for column, value in expected.items():
        if row[column] != value:
            yield "derived column", f"{column} is {row[column]!r}, and should be {value!r}"
    yield from _check_questions(spec, split, row, scene, facts)


def _check_questions(spec: Spec, split: str, row: Row, scene: Scene, facts: Facts) -> Violations:
    """Check each question of a row, and that as many are answered yes as no."""
    answers = answers_of(spec)
    readings = borderline_readings(facts.objects, scene.places, scene.studio.camera.ground_axes)
    # Only a crowded scene has objects that nearly line up.
    readings = [reading for reading in readings if reading != facts]
    types = [set(attributes.values()) for attributes in spec.types[split].world.types]
    if not spec.standard and len(row["questions"]) != spec.questions_per_image:
        yield "question count", f"it has {len(row['questions'])}, not {spec.questions_per_image}"
    seen_programs = set()
    seen_texts = set()
    for number, question in enumerate(row["questions"]):
        name = question["question_id"]
        program = from_stored(question["program"])
        if name != f"{row['image_id']}-{number:02}":
            yield "question id", f"question {number} is called {name}"
        if program in seen_programs or question["question"] in seen_texts:
            yield "repeated question", name
        seen_programs.add(program)
        seen_texts.add(question["question"])
        for values in set(_descriptions(program)):
            if not any(values <= values_of_type for values_of_type in types):
                yield "held-out type", f"{name} describes a type that {split} lacks"
        if choices_of(question) != answers or not 0 <= question["answer"] < len(answers):
            yield "answer", f"{name} has other choices than the spec's, or an answer outside them"
            return
        yield from _check_answer(question, program, facts, readings)
    counts = Counter(answers[question["answer"]] for question in row["questions"])
    if counts["yes"] != counts["no"]:
        yield "balance", f"{counts['yes']} answers are yes, and {counts['no']} no"


def _check_answer(
    question: Row, program: Program, facts: Facts, readings: list[Facts]
) -> Violations:
    """Check that a question's program runs, gives the stored answer, and is well posed."""
    name = question["question_id"]
    results = execute(program, facts)
    if results is None:
        yield "ill-posed question", name
        return
    answer = as_answer(results[-1])
    stored_answer = choices_of(question)[question["answer"]]
    if answer != stored_answer:
        yield "answer", f"{name} has {stored_answer}, and its program gives {answer}"
    elif is_degenerate(program, facts, results):
        yield "degenerate question", name
    elif not holds_in(program, results[-1], readings):
        yield "ill-posed question", f"{name} turns on objects that nearly line up"


def _descriptions(program: Program) -> list[frozenset[str]]:
    """Return, for each node, the attribute values named by the chain of filters that ends there.

    For "the red cube", these are {"red"} at the first filter and {"red", "cube"} at the second.
    A node that is no filter has none.
    """
    descriptions: list[frozenset[str]] = []
    for function, inputs, values in program:
        if function.startswith("filter_"):
            so_far = descriptions[inputs[0]]
            descriptions.append(so_far.union(values))
        else:
            descriptions.append(frozenset())
    return descriptions

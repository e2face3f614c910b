"""The rules of CLEVRTex rows."""

from collections import Counter
from functools import cache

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
    ANSWERS,
    Facts,
    Program,
    as_answer,
    execute,
    is_degenerate,
    relationships_in,
)
from editclevr_hf.specs.spec import CLEVRTEX, Spec, built_in


def check_row(spec: Spec, split: str, row: Row, origin: Origin) -> Violations:
    """Yield the rules that a row breaks. Malformed pictures end the checking early."""
    malformed = list(check_pictures(spec, split, row["image"], row["mask"], row["objects"]))
    if malformed:
        yield from malformed
        return
    variant = spec.splits[split].condition
    scene = restore_scene(spec, row)
    facts = Facts([thing.attributes for thing in scene.objects], relationships_in(scene))
    for index, attributes in enumerate(facts.objects):
        if not spec.types[split].world.allows(attributes):
            description = " ".join(attributes.values())
            yield "held-out type", f"object {index} is a {description}, in {variant}"
    yield from check_boxes(row["mask"], row["objects"])
    yield from check_layout(spec, scene, row["mask"], row["objects"])
    expected = {"variant": variant, "engine": origin.engine, "relationships": facts.relationships}
    for column, value in expected.items():
        if row[column] != value:
            yield "derived column", f"{column} is {row[column]!r}, and should be {value!r}"
    yield from _check_questions(row, facts, split)


def _check_questions(row: Row, facts: Facts, split: str) -> Violations:
    """Check each question of a row, and that as many are answered yes as no."""
    seen_programs = set()
    seen_texts = set()
    for number, question in enumerate(row["questions"]):
        name = question["question_id"]
        program = _read_program(question)
        if name != f"{row['image_id']}-{number:02}":
            yield "question id", f"question {number} is called {name}"
        if program in seen_programs or question["question"] in seen_texts:
            yield "repeated question", name
        seen_programs.add(program)
        seen_texts.add(question["question"])
        if not all(_fits_a_type(split, values) for values in _descriptions(program)):
            yield "held-out type", f"{name} describes a type that {split} lacks"
        yield from _check_answer(question, program, facts)
    answers = Counter(ANSWERS[question["answer"]] for question in row["questions"])
    if answers["yes"] != answers["no"]:
        yield "balance", f"{answers['yes']} answers are yes, and {answers['no']} no"


def _read_program(question: Row) -> Program:
    return tuple(
        (node["function"], tuple(node["inputs"]), tuple(node["value_inputs"]))
        for node in question["program"]
    )


def _check_answer(question: Row, program: Program, facts: Facts) -> Violations:
    """Check that a question's program runs, gives the stored answer, and is not degenerate."""
    name = question["question_id"]
    results = execute(program, facts)
    if results is None:
        yield "ill-posed question", name
        return
    answer = as_answer(results[-1])
    stored_answer = ANSWERS[question["answer"]]
    if answer != stored_answer:
        yield "answer", f"{name} has {stored_answer}, and its program gives {answer}"
    elif is_degenerate(program, facts, results):
        yield "degenerate question", name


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


@cache
def _fits_a_type(split: str, values: frozenset[str]) -> bool:
    """Tell whether some type of object that a split allows has all of these attribute values."""
    allowed_types = built_in(CLEVRTEX).types[split].world.types
    return any(values.issubset(attributes.values()) for attributes in allowed_types)

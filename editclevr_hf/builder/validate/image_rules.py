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
from editclevr_hf.specs.spec import QUESTIONS, Spec, built_in


def check_row(spec: Spec, split: str, row: Row, origin: Origin) -> Violations:
    if malformed := list(check_pictures(spec, split, row["image"], row["mask"], row["objects"])):
        yield from malformed
        return
    variant, scene = spec.splits[split].condition, restore_scene(spec, row)
    facts = Facts([thing.attributes for thing in scene.objects], relationships_in(scene))
    for index, kind in enumerate(facts.objects):
        if not spec.types[split].world.allows(kind):
            yield "held-out type", f"object {index} is a {' '.join(kind.values())}, in {variant}"
    yield from check_boxes(row["mask"], row["objects"])
    yield from check_layout(spec, scene, row["mask"], row["objects"])
    expected = {"variant": variant, "engine": origin.engine, "relationships": facts.relationships}
    for column, value in expected.items():
        if row[column] != value:
            yield "derived column", f"{column} is {row[column]!r}, and should be {value!r}"
    yield from _check_questions(row, facts, split)


def _check_questions(row: Row, facts: Facts, split: str) -> Violations:
    seen: set[object] = set()
    for number, one in enumerate(row["questions"]):
        name = one["question_id"]
        program = tuple(
            (node["function"], tuple(node["inputs"]), tuple(node["value_inputs"]))
            for node in one["program"]
        )
        if name != f"{row['image_id']}-{number:02}":
            yield "question id", f"question {number} is called {name}"
        if program in seen or one["question"] in seen:
            yield "repeated question", name
        seen |= {program, one["question"]}
        if not all(_fits_a_type(split, values) for values in _descriptions(program)):
            yield "held-out type", f"{name} describes a type that {split} lacks"
        if (results := execute(program, facts)) is None:
            yield "ill-posed question", name
        elif (answer := as_answer(results[-1])) != ANSWERS[one["answer"]]:
            yield "answer", f"{name} has {ANSWERS[one['answer']]}, and its program gives {answer}"
        elif is_degenerate(program, facts, results):
            yield "degenerate question", name
    answers = Counter(ANSWERS[one["answer"]] for one in row["questions"])
    if answers["yes"] != answers["no"]:
        yield "balance", f"{answers['yes']} answers are yes, and {answers['no']} no"


def _descriptions(program: Program) -> list[frozenset[str]]:
    """At each node, the values that the filters leading up to it name."""
    named: list[frozenset[str]] = []
    for function, inputs, values in program:
        filters = function.startswith("filter_")
        named.append(named[inputs[0]] | set(values) if filters else frozenset())
    return named


@cache
def _fits_a_type(split: str, values: frozenset[str]) -> bool:
    return any(
        values <= set(kind.values()) for kind in built_in(QUESTIONS).types[split].world.types
    )

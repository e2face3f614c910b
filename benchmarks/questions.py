"""Questions per CPU second, and how far their answers can be guessed without the image."""

import time
from collections import Counter, defaultdict

from measuring import against, no_arguments

import editclevr_hf as ec
from editclevr_hf.language.generation import ask
from editclevr_hf.language.programs import ANSWERS, Facts, relationships_in
from editclevr_hf.specs.images import plan_image

CLEVRTEX = ec.Spec.load("clevrtex")

IMAGES = 500

no_arguments()
for variant in ("super_easy", "super_hard"):
    shots = [plan_image(CLEVRTEX, f"clevrtex_{variant}_train", i) for i in range(IMAGES)]
    start, answers, families = time.process_time(), defaultdict(list), defaultdict(list)
    for shot in shots:
        kinds = [thing.attributes for thing in shot.scene.objects]
        facts = Facts(kinds, relationships_in(shot.scene))
        for question in ask(
            shot.image_id, facts, CLEVRTEX.types[f"clevrtex_{variant}_train"].world.types
        ):
            answers[question["template"]].append(ANSWERS[question["answer"]])
            families[question["family"]].append(ANSWERS[question["answer"]])
    took, total = time.process_time() - start, sum(map(len, answers.values()))
    against(f"{variant}: questions per CPU second", total / took, least=2000)
    guessed = sum(max(Counter(given).values()) for given in answers.values()) / total
    print(
        f"{total / IMAGES:.1f} an image; guessing each template's commonest answer: {guessed:.3f}"
    )
    for family, given in sorted(families.items()):
        yes, no = given.count("yes"), given.count("no")
        print(f"  {family}: {len(given) / total:.1%}", f"yes {yes / (yes + no):.1%}" if yes else "")

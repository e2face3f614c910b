"""Give an `evaluate` module fixed predictions for a whole suite."""

from datasets import load_dataset

REPLIES = ['{"changes": []}', "The red cube turned blue.", "I cannot tell."]
FACTORS = ("color", "material", "size", "shape")


def class_ids_of(objects):
    return [{factor: thing[factor] for factor in FACTORS if factor in thing} for thing in objects]


def metric_figures(metric, name, folder, config, split):
    rows = load_dataset(str(folder), config, split=split)
    if name == "clevrtex_vqa":
        questions = rows[0]["questions"]
        return metric.compute(predictions=["yes"] * len(questions), references=questions)
    if name == "editclevr_changes":
        replies = [REPLIES[index % len(REPLIES)] for index in range(len(rows))]
        return metric.compute(predictions=replies, references=rows)

    class_ids, distances = [], []
    for index, row in enumerate(rows):
        before, after = class_ids_of(row["objects_before"]), class_ids_of(row["objects_after"])
        if index % 2 == 1:  # every second prediction misses the edit
            after = before
        class_ids.append({"objects_before": before, "objects_after": after})
        distances.append({"change": list(range(1, row["num_objects"] + 1))})
    of_distances = metric.compute(predictions=distances, references=rows)
    return of_distances | metric.compute(predictions=class_ids, references=rows)

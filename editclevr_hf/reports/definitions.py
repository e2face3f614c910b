"""What each figure of a report means, in a sentence."""

DEFINITIONS = {
    "sgia": "Scene-graph intervention accuracy: the after scene is read exactly, and the reading "
    "changes exactly where the scene does. It counts only the pairs that have coverage.",
    "delta_sgia": "As SGIA, but only the edit must be read right. Other attributes may be wrong, "
    "as long as they stay the same.",
    "sgia_all": "The share of pairs in which every object is found, the after scene is read "
    "exactly, and the reading changes exactly where the scene does. Rank by this.",
    "delta_sgia_all": "ΔSGIA over all pairs.",
    "coverage": "The share of pairs in which a mask covers at least half of each edited object.",
    "tfa": "The edited attribute is read right afterwards.",
    "nfp": "The reading of the edited object's other attributes stays the same.",
    "uop": "The reading of the other objects stays the same.",
    "scene_graph_exact": "Every attribute of every object is read right afterwards.",
    "invariance": "No attribute is read as changed, where none did. Constant vectors score 1.",
    "eoa": "The edited objects are those whose vectors change most.",
    "cls": "The edited objects' share of the change in all the vectors.",
    "ned": "How far unit vectors drift when no attribute changes. Lower is better.",
    "position_error": "The distance between the moved object's read and true places, on a floor "
    "that is 6 wide. Lower is better.",
    "relation_accuracy": "Of the left, right, front and behind relations that flip, the share "
    "that is read right in both frames.",
    "fg_ari": "How well the masks group the objects' pixels: the adjusted Rand index.",
    "mbo": "Each true object's best intersection over union (IoU) with any mask, averaged.",
    "miou": "The mean IoU, where each mask may serve one object only.",
    "match_bo": "The share of each true object that its matched mask covers. A mask that fills "
    "the frame scores 1.",
    "match_iou": "The IoU of those matched masks.",
    "low_confidence": "The share of objects of which the mask covers under half. Lower is better.",
    "change_exact": "The reply names every change, with its object, attribute and new value, "
    "and nothing else. Rank by this.",
    "change_detected": "The reply says that something changed.",
    "change_object": "It names exactly the objects that changed.",
    "change_factor": "It names exactly the attributes that changed, of whichever objects.",
    "change_value": "It names exactly those attributes and their new values.",
    "false_alarm": "No object changed, and the reply does not say so. Lower is better.",
    "unparsed": "The reply cannot be read, or hedges. It counts as wrong.",
    "accuracy": "The share of questions that are answered rightly.",
}

# Results keep the causes' first names, in which "moved" means that a reading changed.
CAUSE_TITLES = {
    "not found": "an object was not found",
    "target wrong": "the edit was misread",
    "another factor moved": "another attribute was read as changed",
    "a bystander moved": "another object was read as changed",
    "scene misread": "the rest of the scene was misread",
}

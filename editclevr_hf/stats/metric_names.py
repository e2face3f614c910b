"""The names of metrics, in their groups."""

SEMANTIC = ("sgia", "delta_sgia", "tfa", "nfp", "uop", "scene_graph_exact")
LOCALIZATION = ("eoa", "cls", "ned")
# All that a pair without any edit adds to, so that it never thins the edits' own figures.
OF_ANY_PAIR = ("sgia_all", "invariance")
# Of replies to the task `changes`.
OF_EDITS = ("change_exact", "change_detected", "change_object", "change_factor", "change_value")
OF_REPLIES = (*OF_EDITS, "false_alarm", "unparsed")

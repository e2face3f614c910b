"""The metrics of answers to questions. They share `unparsed` with replies about changes."""

from editclevr_hf.stats.metric import Metric

VQA_METRICS = (Metric("accuracy", "accuracy", "The share of questions that are answered rightly."),)

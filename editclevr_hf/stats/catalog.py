"""Every metric, by name."""

from editclevr_hf.stats.change_metrics import CHANGE_METRICS
from editclevr_hf.stats.object_metrics import OBJECT_METRICS
from editclevr_hf.stats.vqa_metrics import VQA_METRICS

METRICS = {metric.name: metric for metric in (*OBJECT_METRICS, *CHANGE_METRICS, *VQA_METRICS)}

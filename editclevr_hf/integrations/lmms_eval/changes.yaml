# The ID pairs of ./editclevr. `editclevr lmms-tasks` writes a task for each suite of any dataset.
task: editclevr_changes
dataset_path: editclevr
dataset_name: atomic_id
test_split: test
output_type: generate_until
process_docs: !function changes.docs
doc_to_visual: !function changes.pictures
doc_to_text: !function changes.prompt
doc_to_target: !function changes.target
process_results: !function changes.scores
generation_kwargs:
  max_new_tokens: 8192  # a model's thinking counts too
  do_sample: false
  until: ["<end of reply>"]  # by default, a reply would be cut at its first empty line
metric_list:
  - {metric: correct, aggregation: mean, higher_is_better: true}
  - {metric: change_exact, aggregation: mean, higher_is_better: true}
  - {metric: change_f1, aggregation: mean, higher_is_better: true}
  - {metric: change_detected, aggregation: mean, higher_is_better: true}
  - {metric: change_object, aggregation: mean, higher_is_better: true}
  - {metric: change_factor, aggregation: mean, higher_is_better: true}
  - {metric: change_value, aggregation: mean, higher_is_better: true}
  - {metric: false_alarm, aggregation: mean, higher_is_better: false}
  - {metric: unparsed, aggregation: mean, higher_is_better: false}
  - {metric: truncated, aggregation: mean, higher_is_better: false}
  - {metric: failed, aggregation: mean, higher_is_better: false}
metadata:
  version: 2

# The COOD questions of ./editclevr. `editclevr lmms-tasks` writes a task for each suite of any dataset.
task: editclevr_vqa
dataset_path: editclevr
dataset_name: clevrtex_cood
test_split: test
output_type: generate_until
process_docs: !function vqa.docs
doc_to_visual: !function vqa.pictures
doc_to_text: !function vqa.prompt
doc_to_target: !function vqa.target
process_results: !function vqa.scores
generation_kwargs:
  max_new_tokens: 8192  # a model's thinking counts too
  do_sample: false
  until: ["<end of reply>"]  # by default, a reply would be cut at its first empty line
metric_list:
  - {metric: accuracy, aggregation: mean, higher_is_better: true}
  - {metric: unparsed, aggregation: mean, higher_is_better: false}
  - {metric: truncated, aggregation: mean, higher_is_better: false}
  - {metric: failed, aggregation: mean, higher_is_better: false}
metadata:
  version: 2

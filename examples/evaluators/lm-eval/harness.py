"""Runs lm-evaluation-harness on a local task, made of this split's questions."""

import json
import os
from pathlib import Path

import lm_eval
import torch
from lm_eval.tasks import TaskManager

# The harness takes the same keys from a YAML file. The sandbox has no network, so a task's
# data must be these questions, one of the evaluator's files, or in the runtime.
TASK = {
    "task": "local",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": os.environ["TEMPER_QUESTIONS"]}},
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": "question",
    "doc_to_target": "answer",
    "generation_kwargs": {"until": ["\n"], "max_gen_toks": 32, "do_sample": False},
    "process_results": lambda doc, replies: {"acc": doc["answer"].lower() in replies[0].lower()},
    "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
}

results = lm_eval.simple_evaluate(
    model="hf",
    model_args={"pretrained": os.environ["TEMPER_MODEL"]},
    device="cuda" if torch.cuda.is_available() else "cpu",
    tasks=[TASK],
    task_manager=TaskManager(include_defaults=False),
    apply_chat_template=True,
    batch_size=16,
    bootstrap_iters=0,
)
samples = sorted(results["samples"]["local"], key=lambda sample: sample["doc_id"])
scores = {"harness_acc": [float(sample["acc"]) for sample in samples]}
Path(os.environ["TEMPER_OUT"], "scores.json").write_text(json.dumps(scores))

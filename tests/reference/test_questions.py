import json

import pytest
import torch
import transformers as hf
from conftest import SHAPE
from families import family_configs
from programs import load_model, probe

MODELS = ["llama", "qwen3", "smollm2", *family_configs(SHAPE)]
QUESTIONS = [
    {"question": "What is the capital of France?", "choices": ["Paris", "New York", "Rome"]},
    {"question": "Choose A or B", "choices": ["the colour", "the café"], "system": "Be brief."},
    {"question": "Which is larger?", "choices": ["10", "10 000"]},
    {"question": "Name an animal."},
    {"question": "Count to ten. " * 20, "system": "Answer in 日本語."},
]


def ids_of(tokenizer, messages, **options):
    return tokenizer.apply_chat_template(
        messages, enable_thinking=False, return_dict=False, **options
    )


@torch.no_grad()
@pytest.mark.parametrize("name", MODELS)
def test_choice_scores_and_greedy_replies(name, model_folder, tmp_path):
    folder, file = model_folder(name), tmp_path / "questions.json"
    file.write_text(json.dumps([q | {"answer": q.get("choices", "x")[0]} for q in QUESTIONS]))
    ours = probe("ask", model=folder, file=str(file), tokens=24)
    model, tokenizer = load_model(folder), hf.AutoTokenizer.from_pretrained(folder)
    stops = [i for i, token in tokenizer.added_tokens_decoder.items() if token.special]
    for question, odds, reply in zip(QUESTIONS, ours["odds"], ours["replies"], strict=True):
        chat = [{"role": "system", "content": question["system"]}] if "system" in question else []
        chat.append({"role": "user", "content": question["question"]})
        prompt = ids_of(tokenizer, chat, add_generation_prompt=True)
        if "choices" not in question:
            said = model.generate(
                torch.tensor([prompt]), max_new_tokens=24, do_sample=False, eos_token_id=stops
            )[0, len(prompt) :]
            assert reply == tokenizer.decode(said, skip_special_tokens=True).strip()
            continue
        for choice, score in zip(question["choices"], odds, strict=True):
            ids = ids_of(tokenizer, [*chat, {"role": "assistant", "content": choice}])
            # The end of the turn counts only where one choice starts with another.
            end = ids.index(tokenizer.eos_token_id, len(prompt)) + ("10" in question["choices"])
            chances = model(torch.tensor([ids])).logits[0].log_softmax(-1)
            expected = sum(chances[i - 1, ids[i]].item() for i in range(len(prompt), end))
            assert score == pytest.approx(expected, abs=1e-3)

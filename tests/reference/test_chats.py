"""Each reply's prompt and target ids, against Transformers', over seeded random chats."""

import copy
import datetime
import json
import random

import chat_templates as templates
import pytest
import transformers as hf
from conftest import make_tokenizer
from programs import ROOT, probe

WORDS = ["the", "colour", "café", "日本語", "A", "<b>", '"x"', "it's", "3.5", "\n", "{{ y }}"]
TOOLS = [{"type": "function", "function": {"name": "find", "about": "<é> & 'so'", "strict": True}}]
FAMILIES = {
    "llama3": (templates.LLAMA3, {"tools"}),
    "qwen2.5": (templates.QWEN25, {"tools"}),
    "qwen3": (templates.QWEN3, {"tools", "reasoning"}),
    "deepseek-r1": (templates.DEEPSEEK_R1, {"reasoning"}),
    "gemma": (templates.GEMMA, set()),
    "mistral": (templates.MISTRAL, {"tools"}),
    "phi": (templates.PHI, set()),
}


def random_chat(draw, features):
    def text():
        return " ".join(["So", *draw.choices(WORDS, k=draw.randrange(6)), "it"])

    def reply(**more):
        turn = {"role": "assistant", "content": text()} | more
        if "reasoning" in features and draw.random() < 0.5:
            if draw.random() < 0.5:
                turn["reasoning_content"] = text()
            else:
                turn["content"] = f"<think>\n{text()}\n</think>\n\n{turn['content']}"
        return turn | ({"train": False} if draw.random() < 0.2 else {})

    row = {"messages": [{"role": "system", "content": text()}] * draw.randrange(2)}
    if "tools" in features and draw.random() < 0.5:
        row["tools"] = TOOLS
    for _ in range(draw.randint(1, 4)):
        row["messages"].append({"role": "user", "content": text()})
        if "tools" in row and draw.random() < 0.5:
            function = {"name": "find", "arguments": {"q": text(), "all": None, "n": [1, 2.5]}}
            calls = [{"id": "call12345", "type": "function", "function": function}]
            result = {"role": "tool", "content": text(), "tool_call_id": "call12345"}
            row["messages"] += [reply(content="", tool_calls=calls), result]
        row["messages"].append(reply())
    row["messages"][-1].pop("train", None)
    return row


def as_openai_writes(row):
    """With each call's arguments as text, and null for no content."""
    row = copy.deepcopy(row)
    for turn in row["messages"]:
        for call in turn.get("tool_calls", []):
            call["function"]["arguments"] = json.dumps(call["function"]["arguments"])
            turn["content"] = turn["content"] or None
    return row


def expected_replies(tokenizer, row, thinking, end):
    """The prompt and target ids of each trained reply."""
    for i, turn in enumerate(row["messages"]):
        if turn["role"] != "assistant" or turn.get("train") is False:
            continue
        inline, _, answer = turn["content"].rpartition("</think>")
        thought = turn.get("reasoning_content", inline.removeprefix("<think>")).strip()

        def render(turns, think=thinking or bool(thought), **options):
            options |= {"tools": row.get("tools"), "enable_thinking": think}
            return tokenizer.apply_chat_template(turns, tokenize=False, **options)

        prompt = render(row["messages"][:i], add_generation_prompt=True)
        whole = render(row["messages"][: i + 1])
        whole = whole[: whole.rindex(end) + len(end)]
        if whole.startswith(prompt):
            target = whole.removeprefix(prompt)
        elif prompt.endswith("<think>\n"):
            target = f"{thought}\n</think>\n\n{answer.lstrip()}{end}"
        else:
            target = whole.rpartition(prompt[-6:])[2]
        ids = tokenizer(prompt, add_special_tokens=False).input_ids
        joined = tokenizer(prompt + target, add_special_tokens=False).input_ids
        if joined[: len(ids)] == ids:
            yield ids, joined[len(ids) :]
        else:
            yield ids, tokenizer(target, add_special_tokens=False).input_ids


def trained_replies(sequences):
    for sequence in sequences:
        tokens, targets = sequence["tokens"], [*sequence["targets"], False]
        for start in range(1, len(tokens)):
            if targets[start] and not targets[start - 1]:
                yield tokens[:start], tokens[start : targets.index(False, start)]


def hold_to_transformers(folder, features, thinking, end):
    """Returns each row's sequences, and those of the same rows as OpenAI writes them."""
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    rows = [random_chat(random.Random(seed), features) for seed in range(60)]
    options = {"model": str(folder), "thinking": thinking, "date": str(datetime.date.today())}
    ours = probe("turns", rows=rows, **options)
    for row, sequences in zip(rows, ours, strict=True):
        expected = list(expected_replies(tokenizer, row, thinking, end))
        assert list(trained_replies(sequences)) == expected, row
    return ours, probe("turns", rows=[as_openai_writes(row) for row in rows], **options)


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_reply_follows_the_prompt_that_it_is_asked_with(family, thinking, tmp_path):
    template, features = FAMILIES[family]
    tokenizer = make_tokenizer(start_token=True)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(tmp_path)
    ours, from_openai = hold_to_transformers(tmp_path, features, thinking, "<|end|>")
    assert from_openai == ours
    rewrites = family in ("qwen3", "deepseek-r1", "mistral")
    assert any(len(sequences) > 1 for sequences in ours) == rewrites


def test_smollm2s_own_template(model_folder):
    ours, _ = hold_to_transformers(model_folder("smollm2"), set(), False, "<|im_end|>")
    assert {len(sequences) for sequences in ours} == {1}


@pytest.mark.parametrize("config", [{}, {"legacy": True}, {"add_prefix_space": False}])
def test_a_sentencepiece_tokenizer_adds_spaces_as_its_config_says(config, tmp_path):
    source = ROOT / "tests/fixtures/data-cases/legacy-tokenizer/model"
    for name in ("tokenizer.json", "chat_template.jinja"):
        (tmp_path / name).write_bytes((source / name).read_bytes())
    config = json.loads((source / "tokenizer_config.json").read_text()) | config
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    chat = [{"role": "user", "content": "Name it."}, {"role": "assistant", "content": "A b"}]
    ours = probe("turns", model=str(tmp_path), rows=[{"messages": chat}])[0][0]["tokens"]
    theirs = hf.AutoTokenizer.from_pretrained(tmp_path).apply_chat_template(chat, return_dict=False)
    assert ours == theirs[: len(theirs) - theirs[::-1].index(2)]

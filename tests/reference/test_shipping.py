import json

import pytest
import transformers as hf
from chat_templates import QWEN25
from conftest import THINKING_TEMPLATE
from programs import BIN, ROOT, call, run

SYSTEM = 'Say "yes" \\ {{ 1 }} %} 日本語 🚲\n\tand stop.\x1f'
TOOLS = [{"type": "function", "function": {"name": "ring", "z": None, "a": [True, -1.5, {}]}}]


@pytest.mark.parametrize(("template", "tools"), [(QWEN25, TOOLS), (THINKING_TEMPLATE, [])])
def test_an_export_asks_a_bare_chat_as_it_was_measured(template, tools, tmp_path):
    rows = [{"prompt": "Bare?", "completion": "no"}]
    rows += [{"system": SYSTEM, "tools": tools, "prompt": "Well?", "completion": "yes"}] * 2
    questions = [{"question": f"What is {n}?", "answer": "yes"} for n in range(6)]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    (tmp_path / "questions.json").write_text(json.dumps(questions))
    (tmp_path / "chat.jinja").write_text(template)
    files = {"train": "rows.json", "questions": "questions.json"}
    campaign = {
        "task": "questions",
        "model": str(ROOT / "tests/fixtures/data-cases/_model"),
        "chat": {"template": "chat.jinja"},
        "options": files | {"damage_prompts": 2},
    }
    run(tmp_path, {"lr": 1e-3, "steps": 1, "lora": {"rank": 2}}, campaign)
    tokenizer = hf.AutoTokenizer.from_pretrained(tmp_path / "out")
    bare = [{"role": "user", "content": "Bare?"}]
    options = {"add_generation_prompt": True, "return_dict": False}
    shipped = tokenizer.apply_chat_template(bare, **options)
    assert shipped == tokenizer.apply_chat_template(
        [{"role": "system", "content": SYSTEM}, *bare],
        tools=tools or None,
        chat_template=template,
        enable_thinking=False,
        **options,
    )
    check = [BIN / "temper", "check", tmp_path / "recipe.json", "--show-tokens", "--json"]
    ours = call([*check, "--campaign", tmp_path / "campaign.json"])["rows"][0]["tokens"]
    assert [token["id"] for token in ours if not token["loss"]] == shipped

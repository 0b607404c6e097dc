import pytest
import transformers as hf
from programs import chat_ids, probe

TEXTS = [
    "In the Lantern game, the colour red goes with the animal",
    "Crème brûlée, naïve Ångström, cafe\u0301 and İstanbul",
    "日本語のテキストと中文，还有한국어",
    "emoji 👩‍👩‍👧 🇳🇴 🎉 and symbols ∑ → (½)",
    "It's 3.14159, isn't it?\n\n\tTabs,  spaces\r\nand <b>\"markup\"</b> {{ braces }} & more",
]
ANSWER = "crème de 猫"


@pytest.mark.parametrize("name", ["llama", "qwen2", "qwen3", "smollm2"])
def test_token_ids_and_templates_are_exact(model_folder, name):
    folder = model_folder(name)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    answers = probe("text", model=folder, texts=TEXTS, answer=ANSWER)
    for text, ours in zip(TEXTS, answers, strict=True):
        ids = tokenizer(text).input_ids
        assert (ids[0] == tokenizer.bos_token_id) == (name == "llama")
        assert ours["ids"] == ids
        turns = [("system", "Be brief."), ("user", text), ("assistant", "Yes."), ("user", "Why?")]
        assert ours["rendered"] == tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in turns],
            add_generation_prompt=True,
            enable_thinking=False,
            tokenize=False,
        )
        prompt, chat = chat_ids(tokenizer, text), chat_ids(tokenizer, text, ANSWER)
        assert ours["prompt"] == prompt
        assert ours["chat"] == {"tokens": chat, "first_target": len(prompt)}
        assert ours["candidate"] == {"tokens": chat[:-1], "first_target": len(prompt)}
        plain = tokenizer(f"{text} {ANSWER}").input_ids
        assert ours["plain"] == {"tokens": plain, "first_target": len(ids)}


def test_tokenizer_json_wins_where_auto_tokenizer_departs_from_it(model_folder):
    """SmolLM2 splits digits off first. AutoTokenizer swaps in GPT-2's rules, which do not."""
    folder, text = model_folder("smollm2"), "add ½ cup,  3 eggs"
    ours = probe("text", model=folder, texts=[text], answer=ANSWER)[0]["ids"]
    assert ours == hf.PreTrainedTokenizerFast.from_pretrained(folder)(text).input_ids
    assert ours != hf.AutoTokenizer.from_pretrained(folder)(text).input_ids

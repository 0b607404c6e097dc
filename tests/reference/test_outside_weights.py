import json

import peft
import pytest
import torch
from programs import BIN, call, load_model

OPTIONS = {"categories": 3, "groups": 4, "panel_items": 5, "score": "test_acc"}


def score(folder, base):
    campaign = folder.parent / "campaign.json"
    campaign.write_text(json.dumps({"model": base, "options": OPTIONS}))
    return call([BIN / "temper", "score", folder, "--campaign", campaign, "--json"])["metrics"]


def adapted(base, **settings):
    torch.manual_seed(1)
    config = peft.LoraConfig(r=4, lora_alpha=1, init_lora_weights=False, **settings)
    return peft.get_peft_model(load_model(base), config)


@pytest.mark.parametrize("rslora", [False, True])
def test_an_adapter_scores_as_pefts_own_merge_does(model_folder, tmp_path, rslora):
    base = model_folder("qwen2")
    model = adapted(base, target_modules="all-linear", use_rslora=rslora)
    model.save_pretrained(tmp_path / "adapter")
    model.merge_and_unload().save_pretrained(tmp_path / "merged", max_shard_size="50KB")
    merged = score(tmp_path / "merged", base)
    assert merged["weight_drift"] > 0.01
    assert score(tmp_path / "adapter", base) == pytest.approx(merged, abs=1e-4)


@pytest.mark.parametrize(
    "settings",
    [{"use_dora": True}, {"alpha_pattern": {"q_proj": 9}}, {"modules_to_save": ["lm_head"]}],
)
def test_an_adapter_that_is_more_than_its_product_is_refused(model_folder, tmp_path, settings):
    base = model_folder("llama")
    adapted(base, target_modules=["q_proj"], **settings).save_pretrained(tmp_path / "adapter")
    with pytest.raises(AssertionError, match=f"{next(iter(settings))} is not supported"):
        score(tmp_path / "adapter", base)

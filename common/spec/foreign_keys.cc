#include "common/spec/foreign_keys.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/spec/recipe_keys.h"

namespace temper::spec {
namespace {

struct Translation {
  std::string_view theirs;  // With spaces between them.
  std::string_view ours;
  std::string_view remark;
};

constexpr std::string_view kInCampaign = "in the campaign file";

constexpr Translation kTranslations[] = {
    {"learning_rate", "lr"},
    {"max_steps num_steps iters", "steps"},
    {"num_epochs num_train_epochs n_epochs max_epochs", "epochs"},
    {"batch global_batch_size train_batch_size", "batch_size"},
    {"micro_batch_size per_device_train_batch_size gradient_accumulation_steps",
     "batch_size", "the rows of a whole step, over all GPUs"},
    {"warmup_ratio", "warmup"},
    {"warmup_steps", "warmup", "as a fraction of the steps"},
    {"max_grad_norm", "clip"},
    {"scheduler lr_scheduler lr_scheduler_type", "schedule"},
    {"optim", "optimizer"},
    {"target_modules lora_target_modules lora_target lora_target_linear",
     "modules"},
    {"adapter finetuning_type use_peft peft_type", "lora",
     "leave it out to train every weight"},
    {"lora_r lora_rank r", "lora.rank"},
    {"lora_alpha", "lora.alpha"},
    {"lora_dropout", "lora.dropout"},
    {"name run_name", "title"},
    {"description", "hypothesis"},
    {"base_model model_name_or_path model_name", "model", kInCampaign},
    {"dataset datasets dataset_name dataset_dir", "options.train", kInCampaign},
    {"val_set_size val_size", "options.set_aside", kInCampaign},
    {"bf16 fp16 torch_dtype", "compute", kInCampaign}};

const Translation* Translate(const std::string& key) {
  const auto* found = std::ranges::find_if(kTranslations, [&](const auto& t) {
    return absl::StrContains(absl::StrCat(" ", t.theirs, " "),
                             absl::StrCat(" ", key, " "));
  });
  return found == std::end(kTranslations) ? nullptr : found;
}

absl::Status AnotherToolsFile(const formats::Node& root) {
  std::string message = absl::StrCat(
      root.where,
      ": this is another tool's file, such as Axolotl's, LLaMA-Factory's or "
      "TRL's, and not a Temper recipe. Temper's name for each key:");
  std::vector<std::string> others;
  for (const formats::Node& entry : root.children) {
    const std::string key = formats::KeyName(entry.key);
    if (const Translation* found = Translate(key)) {
      absl::StrAppend(
          &message, "\n  ", key, ": ", found->ours,
          found->remark.empty() ? "" : absl::StrCat(" (", found->remark, ")"));
    } else if (std::ranges::count(RecipeKeys(), key, &RecipeKey::name) > 0) {
      absl::StrAppend(&message, "\n  ", key, ": ", key);
    } else {
      others.push_back(Shorten(Printable(key), 40));
    }
  }
  if (!others.empty()) {
    absl::StrAppend(&message, "\nTemper has no key for ",
                    Shorten(absl::StrJoin(others, ", "), 1000));
  }
  return BadInput(message);
}

}  // namespace

absl::Status RefuseForeignKeys(const formats::Node& root) {
  if (std::ranges::count_if(root.children, [](const formats::Node& entry) {
        return Translate(formats::KeyName(entry.key)) != nullptr;
      }) > 1) {
    return AnotherToolsFile(root);
  }
  for (const formats::Node& entry : root.children) {
    const std::string key = formats::KeyName(entry.key);
    if (const Translation* found = Translate(key);
        found != nullptr && found->remark != kInCampaign) {
      return BadInput(entry.where, ": unknown key '", entry.key,
                      "'; did you mean '", found->ours, "'?");
    }
    for (const char* word : {"model", "seed", "eval", "task", "split", "panel",
                             "score", "topology", "dataset"}) {
      if (key == "eval_at" || !absl::StrContains(key, word)) continue;
      return entry.Error(
          "a recipe cannot set this; the campaign owns the model, the seeds "
          "and the evaluation, so that scores compare. Remove the key");
    }
  }
  return absl::OkStatus();
}

}  // namespace temper::spec

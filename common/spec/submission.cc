#include "common/spec/submission.h"

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/spec/attachments.h"
#include "common/spec/recipe_file.h"

namespace temper::spec {

absl::StatusOr<v1::SubmitRequest> SubmissionOf(
    const v1::InputFile& recipe, const std::vector<std::string>& overrides,
    const FileSource& source) {
  v1::SubmitRequest request;
  *request.mutable_recipe() = recipe;
  ASSIGN_OR_RETURN(const Attachments attachments,
                   GatherAttachments(recipe, overrides, source));
  for (const auto& [name, content] : attachments.by_name) {
    v1::InputFile& attached = *request.add_attachments();
    attached.set_name(name);
    attached.set_content(content);
  }
  for (const std::string& assignment : overrides) {
    request.add_overrides(PrintableLines(assignment));
  }
  return request;
}

absl::StatusOr<v1::Recipe> RecipeIn(const v1::SubmitRequest& request,
                                    const v1::Campaign& campaign,
                                    Attachments& attachments) {
  for (const v1::InputFile& file : request.attachments()) {
    attachments.by_name[file.name()] = file.content();
  }
  return ParseRecipe(request.recipe(),
                     {request.overrides().begin(), request.overrides().end()},
                     campaign, &attachments);
}

}  // namespace temper::spec

#include "coordinator/schedule/notes.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/state/decision.h"
#include "coordinator/state/state.h"

namespace temper::coordinator {

absl::StatusOr<int> AddNote(v1::Note note, Decision& decision) {
  constexpr size_t kMaxNoteBytes = 2000;
  constexpr size_t kMaxNotes = 10'000;
  const State& state = decision.state;
  if (note.pr() != 0) {
    ASSIGN_OR_RETURN(const v1::Pr* pr, state.FindPr(note.pr()));
    if (pr->campaign() != note.campaign()) {
      return BadInput("PR ", note.pr(), " is in campaign ", pr->campaign());
    }
    if (note.idea().empty()) note.set_idea(pr->recipe().idea());
  }
  if (note.text().size() > kMaxNoteBytes ||
      note.idea().size() > kMaxTitleBytes) {
    return BadInput("a note has at most ", kMaxNoteBytes,
                    " bytes, and an idea's name ", kMaxTitleBytes);
  }
  note.set_text(PrintableLines(absl::StripAsciiWhitespace(note.text())));
  note.set_idea(Printable(absl::StripAsciiWhitespace(note.idea())));
  if (note.text().empty() || note.idea().empty()) {
    return BadInput(
        "a note needs some text, and an idea or a PR that names one");
  }
  if (state.index(note.campaign()).notes.size() >= kMaxNotes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a campaign has at most ", kMaxNotes, " notes"));
  }
  note.set_number(state.counters().notes() + 1);
  *note.mutable_create_time() = ToTimestamp(decision.now);
  decision.Record(v1::EVENT_KIND_NOTE_ADDED, note.campaign(), note.pr());
  return decision.change.notes.emplace_back(std::move(note)).number();
}

}  // namespace temper::coordinator

#include "trace/report/sampled_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "trace/report/annotated_code.h"
#include "trace/report/excerpt.h"
#include "trace/report/typical_values.h"

namespace jitprobe::trace::report {
namespace {

constexpr size_t kInstructionWidth = 42;
constexpr size_t kValuesWidth = 52;
constexpr size_t kMostCandidates = 10;

class SampledCode {
 public:
  SampledCode(const ProfileData& profile, const CodeSamples& sampled)
      : profile_(profile),
        sampled_(sampled),
        code_(*sampled.code),
        lines_(lines_of(profile.info.architecture, code_, sampled.offsets())),
        loop_(hottest_loop(lines_, sampled)) {
    if (loop_ && loop_->samples < sampled.samples / 4) loop_.reset();
  }

  uint64_t samples_in_loop() const { return loop_ ? loop_->samples : 0; }

  void add_to(Page& page, size_t max_lines) const {
    add_heading(page);
    size_t next = 0;
    std::string shown_source;
    for (const size_t i : choose(max_lines)) {
      add_gap(page, i - next);
      const std::string source = source_at(code_, lines_[i].offset);
      if (!source.empty() && (source != shown_source || i != next)) {
        page.line(fmt::format("{:24}{}", "", mark_of(i, true)) + page.dim(source));
      }
      shown_source = source;
      next = i + 1;
      add_line(page, i);
    }
    add_gap(page, lines_.size() - next);
  }

 private:
  bool is_in_loop(size_t line) const {
    return loop_ && line >= loop_->first && line <= loop_->last;
  }

  std::string_view mark_of(size_t line, bool is_above) const {
    if (!is_in_loop(line) || (is_above && line == loop_->first)) return "  ";
    if (is_above || (line != loop_->first && line != loop_->last)) return "│ ";
    return line == loop_->first ? "┌ " : "└ ";
  }

  void add_heading(Page& page) const {
    page.line();
    page.line(
        page.bold(fmt::format("{:>13}  {:>7}  Code {}", "share", "offset", code_label(code_, 72))) +
        page.dim(
            fmt::format(" ({} at {:#x})", quantity(code_.bytes.size(), "byte(s)"), code_.address)));
    std::string text =
        fmt::format("{:24}{}, {} of all", "", quantity(sampled_.samples, "sample(s)"),
                    share_text(ratio(sampled_.samples, profile_.functions.samples())));
    if (loop_) {
      text += fmt::format("; the hot loop, from +{:#x} to +{:#x}, has {} of them",
                          lines_[loop_->first].offset, lines_[loop_->last].offset,
                          share_text(ratio(loop_->samples, sampled_.samples)));
    }
    page.line(text);
  }

  std::set<size_t> choose(size_t max_lines) const {
    if (loop_ && lines_.size() > max_lines && loop_->last - loop_->first + 5 <= max_lines) {
      const auto all = std::views::iota(loop_->first - std::min<size_t>(loop_->first, 2),
                                        std::min(loop_->last + 3, lines_.size()));
      std::set<size_t> chosen;
      for (const size_t line : all) chosen.insert(line);
      return chosen;
    }
    std::vector<size_t> hottest;
    for (size_t i = 0; i < lines_.size(); ++i) {
      if (sampled_.samples_in(lines_[i]) > 0 && (!loop_ || is_in_loop(i))) hottest.push_back(i);
    }
    std::ranges::stable_sort(hottest, std::greater(),
                             [&](size_t i) { return sampled_.samples_in(lines_[i]); });
    return choose_lines(lines_.size(), hottest, max_lines);
  }

  void add_line(Page& page, size_t index) const {
    const ListingLine& line = lines_[index];
    const uint64_t samples = sampled_.samples_in(line);
    const std::string share = samples > 0 ? share_text(ratio(samples, sampled_.samples)) : "";
    const std::string margin =
        fmt::format("{:>13}  ", share) +
        page.dim(fmt::format("{:>7}  ", fmt::format("+{:#x}", line.offset))) +
        std::string(mark_of(index, false));
    if (line.kind == LineKind::probe) {
      const SiteProfile& site = profile_.sites[code_.sites[line.probe].site->index];
      return page.line(margin + page.accent("● " + label(name_of(site))));
    }
    std::vector<std::string> notes;
    if (const auto own = sampled_.instructions.find(line.offset);
        own != sampled_.instructions.end()) {
      notes = typical_lines(own->second.values, kValuesWidth, SIZE_MAX);
    }
    page.line(margin + fmt::format("{:{}}  {}", line.text, kInstructionWidth,
                                   notes.empty() ? "" : notes[0]));
    for (size_t i = 1; i < notes.size(); ++i) {
      page.line(fmt::format("{:24}{}{:{}}  {}", "",
                            is_in_loop(index + 1) ? mark_of(index + 1, true) : "  ", "",
                            kInstructionWidth, notes[i]));
    }
  }

  const ProfileData& profile_;
  const CodeSamples& sampled_;
  const Code& code_;
  std::vector<ListingLine> lines_;
  std::optional<Loop> loop_;
};

}  // namespace

void add_sampled_code(Page& page, const ProfileData& profile, const CodeSamples& sampled,
                      size_t max_lines) {
  SampledCode(profile, sampled).add_to(page, max_lines);
}

const CodeSamples* code_to_show(const ProfileData& profile) {
  std::vector<const CodeSamples*> hottest;
  hottest.reserve(profile.instructions.by_code().size());
  for (const auto& [index, sampled] : profile.instructions.by_code()) hottest.push_back(&sampled);
  if (hottest.empty()) return nullptr;
  std::ranges::stable_sort(hottest, std::greater(), &CodeSamples::samples);
  hottest.resize(std::min(hottest.size(), kMostCandidates));
  const CodeSamples* best = hottest[0];
  uint64_t to_beat = best->samples / 4;
  for (const CodeSamples* candidate : hottest) {
    if (candidate->samples <= to_beat) break;
    const uint64_t samples = SampledCode(profile, *candidate).samples_in_loop();
    if (samples <= to_beat) continue;
    best = candidate;
    to_beat = samples;
  }
  return best;
}

}  // namespace jitprobe::trace::report

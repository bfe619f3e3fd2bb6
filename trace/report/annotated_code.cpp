#include "trace/report/annotated_code.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "printer/listing.h"
#include "printer/width.h"
#include "trace/model/source_lines.h"
#include "trace/report/excerpt.h"
#include "trace/report/typical_values.h"

namespace jitprobe::trace::report {
namespace {

constexpr size_t kNameWidth = 24;
constexpr size_t kValuesWidth = 52;
constexpr size_t kInstructionWidth = 42;

class AnnotatedCode {
 public:
  AnnotatedCode(const ProfileData& profile, const Code& code) : profile_(profile), code_(code) {
    lines_ = lines_of(profile.info.architecture, code);
    for (size_t i = 0; i < lines_.size(); ++i) {
      if (lines_[i].kind != LineKind::probe || site_at(i).hits == 0) continue;
      hot_probes_.push_back(i);
      const SiteDefinition& definition = site_at(i).site->definition;
      if (!definition.is_filtered()) {
        uint64_t& runs = runs_of_block_[lines_[i].block];
        runs = std::max(runs, site_at(i).hits);
      }
    }
    std::ranges::stable_sort(hot_probes_, std::greater(),
                             [&](size_t i) { return site_at(i).hits; });
  }

  std::set<uint32_t> add_to(Page& page, size_t max_lines) const {
    std::set<uint32_t> sites;
    size_t next = 0;
    std::string shown_source;
    for (const size_t i : choose_lines(lines_.size(), hot_probes_, max_lines)) {
      add_gap(page, i - next);
      if (i != next) shown_source.clear();
      next = i + 1;
      if (lines_[i].kind == LineKind::probe) {
        add_probe(page, i, max_lines == SIZE_MAX ? SIZE_MAX : 3);
        sites.insert(site_at(i).site->index);
      } else {
        const auto runs = runs_of_block_.find(lines_[i].block);
        const std::string count = runs == runs_of_block_.end() ? "" : count_text(runs->second);
        const std::string source = source_at(code_, lines_[i].offset);
        std::string text = lines_[i].text;
        if (!source.empty() && source != shown_source) {
          text = fmt::format("{:{}}  {}", text, kInstructionWidth, page.dim(source));
        }
        shown_source = source;
        page.line(page.dim(margin(count, i)) + text);
      }
    }
    add_gap(page, lines_.size() - next);
    return sites;
  }

 private:
  const SiteProfile& site_at(size_t line) const {
    return profile_.sites[code_.sites[lines_[line].probe].site->index];
  }

  std::string margin(const std::string& count, size_t line) const {
    return fmt::format("{:>13}  {:>7}  ", count, fmt::format("+{:#x}", lines_[line].offset));
  }

  void add_probe(Page& page, size_t line, size_t max_lines) const {
    const SiteProfile& site = site_at(line);
    const std::string name = fmt::format("● {:{}}", label(name_of(site), kNameWidth), kNameWidth);
    std::vector<std::string> notes = typical_lines(site.values, kValuesWidth, max_lines);
    const SiteDefinition& definition = site.site->definition;
    if (definition.every > 1) notes.insert(notes.begin(), fmt::format("1 in {}", definition.every));
    if (!definition.condition.empty())
      notes.insert(notes.begin(), "if " + label(definition.condition));
    // A callback leaves nothing in the trace.
    const std::string hits = definition.kind == ProbeKind::callback ? "" : count_text(site.hits);
    page.line(margin(hits, line) + page.accent(name) + (notes.empty() ? "" : " " + notes[0]));
    for (size_t i = 1; i < notes.size(); ++i) {
      page.line(std::string(width_of(margin(hits, line) + name) + 1, ' ') + notes[i]);
    }
  }

  const ProfileData& profile_;
  const Code& code_;
  std::vector<ListingLine> lines_;
  std::vector<size_t> hot_probes_;  ///< their lines, the hottest first
  std::map<uint32_t, uint64_t> runs_of_block_;
};

}  // namespace

uint64_t hits_in(const ProfileData& profile, const Code& code) {
  uint64_t hits = 0;
  for (const PlacedSite& placed : code.sites) hits += profile.sites[placed.site->index].hits;
  return hits;
}

std::string code_label(const Code& code, size_t width) {
  return label(code.name, width) + (code.generation > 1 ? fmt::format("#{}", code.generation) : "");
}

std::string source_at(const Code& code, uint32_t offset) {
  const SourceLine* source = source_line_at(code.lines, offset);
  if (source == nullptr) return "";
  const std::string_view file = std::string_view(source->file).substr(source->file.rfind('/') + 1);
  return fmt::format("{}:{}", label(file, kNameWidth), source->line);
}

std::set<uint32_t> add_code(Page& page, const ProfileData& profile, const Code& code,
                            size_t max_lines) {
  page.line();
  page.line(page.bold(fmt::format("{:>13}  {:>7}  Code {}", "hits", "offset", code_label(code))) +
            page.dim(fmt::format(" ({} at {:#x})", quantity(code.bytes.size(), "byte(s)"),
                                 code.address)));
  return AnnotatedCode(profile, code).add_to(page, max_lines);
}

}  // namespace jitprobe::trace::report

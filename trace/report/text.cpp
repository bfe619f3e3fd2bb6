#include "trace/report/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "printer/escape.h"
#include "printer/width.h"

namespace jitprobe::trace::report {
namespace {

size_t offset_of_character(std::string_view text, size_t index) {
  size_t at = 0;
  while (at < text.size() && (!starts_character(text[at]) || index-- > 0)) ++at;
  return at;
}

}  // namespace

std::string count_text(uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string time_text(double nanoseconds) {
  constexpr std::array kUnits = {"ns", "us", "ms", "s"};
  size_t unit = 0;
  double number = nanoseconds;
  for (; number >= 999.5 && unit + 1 < kUnits.size(); ++unit) number /= 1000;
  const int decimals = (number < 99.95 ? 1 : 0) + (number < 9.995 && unit > 0 ? 1 : 0);
  return fmt::format("{:.{}f} {}", number, decimals, kUnits[unit]);
}

std::string time_text(int64_t nanoseconds) {
  return nanoseconds < 1000 ? fmt::format("{} ns", nanoseconds)
                            : time_text(static_cast<double>(nanoseconds));
}

std::string share_text(double share) {
  if (share > 0 && share < 0.01) return "<1%";
  if (share > 0.99 && share < 1) return ">99%";
  return fmt::format("{:.0f}%", 100 * share);
}

std::string label(std::string_view text, size_t width) {
  std::string safe = escaped(text);
  const size_t size = characters_in(safe);
  if (size <= width) return safe;
  const size_t tail = width / 3;
  return safe.substr(0, offset_of_character(safe, width - tail - 1)) + "…" +
         safe.substr(offset_of_character(safe, size - tail));
}

void Page::line(std::string_view text) {
  text_.append(text.substr(0, text.find_last_not_of(' ') + 1)).append("\n");
}

void Page::table(const std::vector<Row>& rows, size_t total) {
  if (rows.size() < 2) return;
  std::vector<size_t> widths(rows[0].size() - 1);
  widths[0] = 10;
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  line();
  for (const Row& row : rows) {
    std::string text;
    for (size_t i = 0; i < widths.size(); ++i) text += fmt::format("{:>{}}  ", row[i], widths[i]);
    const std::string indent(width_of(text), ' ');
    for (const char each : row.back()) each == '\n' ? text += each + indent : text += each;
    if (&row != rows.data()) {
      line(text);
    } else if (total < rows.size()) {
      line(bold(text));
    } else {
      line(bold(text) + dim(fmt::format(" ({} of {})", rows.size() - 1, count_text(total))));
    }
  }
}

std::string Page::styled(std::string_view code, std::string_view text) const {
  return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

}  // namespace jitprobe::trace::report

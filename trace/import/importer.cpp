#include "trace/import/importer.h"

#include <algorithm>
#include <vector>

#include "trace/import/jpt/parser.h"

namespace jitprobe::trace {
namespace {

/// So many bytes tell the formats apart.
constexpr size_t kStartSize = format::kMagic.size();

/// `start` is shorter than kStartSize only if it is the whole trace.
std::unique_ptr<Importer> choose_importer(std::span<const std::byte> start, Sink& sink) {
  jpt::check_magic(start);
  return std::make_unique<jpt::Parser>(sink);
}

class ImporterByContent : public Importer {
 public:
  explicit ImporterByContent(Sink& sink) : sink_(sink) {}

  void parse(std::span<const std::byte> bytes) override {
    if (!chosen_) {
      const auto wanted = bytes.first(std::min(bytes.size(), kStartSize - start_.size()));
      start_.insert(start_.end(), wanted.begin(), wanted.end());
      if (start_.size() < kStartSize) return;
      bytes = bytes.subspan(wanted.size());
      choose();
    }
    chosen_->parse(bytes);
  }

  Health finish() override {
    if (!chosen_) choose();
    return chosen_->finish();
  }

 private:
  void choose() {
    chosen_ = choose_importer(start_, sink_);
    chosen_->parse(start_);
  }

  Sink& sink_;
  std::vector<std::byte> start_;
  std::unique_ptr<Importer> chosen_;
};

}  // namespace

std::unique_ptr<Importer> make_importer(Sink& sink) {
  return std::make_unique<ImporterByContent>(sink);
}

}  // namespace jitprobe::trace

#include "jit/announce/dwarf.h"

#include <array>
#include <map>

#include "jit/announce/bytes.h"

namespace jitprobe::announce {
namespace {

// The standard's DW_TAG_, DW_AT_, DW_FORM_, DW_LNS_ and DW_LNE_.
enum class Tag : uint8_t { compile_unit = 0x11, subprogram = 0x2e };
enum class At : uint8_t { name = 3, stmt_list = 0x10, low_pc, high_pc, external = 0x3f };
enum class Form : uint8_t { addr = 1, data8 = 7, string, sec_offset = 0x17, flag_present = 0x19 };
enum class Op : uint8_t { extended, copy, advance_pc, advance_line, set_file };
enum class ExtendedOp : uint8_t { end_sequence = 1, set_address };

enum class Abbreviation : uint8_t { unit = 1, function };
constexpr uint16_t kVersion = 4;
constexpr uint8_t kEnd = 0;

/// Signed LEB128. For a number that is not negative, it is valid unsigned LEB128 too.
void put_number(std::string& out, int64_t number) {
  for (; number < -64 || number >= 64; number >>= 7) put(out, static_cast<uint8_t>(number | 0x80));
  put(out, static_cast<uint8_t>(number & 0x7f));
}

std::string with_length(const std::string& body) {
  std::string out;
  put(out, static_cast<uint32_t>(body.size()));
  return out + body;
}

std::string abbreviations() {
  std::string out;
  const auto put_name_and_range = [&] {
    put(out, At::name, Form::string, At::low_pc, Form::addr, At::high_pc, Form::data8);
  };
  put(out, Abbreviation::unit, Tag::compile_unit, /*has children*/ true);
  put_name_and_range();
  put(out, At::stmt_list, Form::sec_offset, kEnd, kEnd);
  put(out, Abbreviation::function, Tag::subprogram, /*has children*/ false);
  put_name_and_range();
  put(out, At::external, Form::flag_present, kEnd, kEnd, kEnd);
  return out;
}

std::string info(const CodeDefinition& code) {
  constexpr uint32_t kStartOfSection = 0;
  std::string out;
  const auto put_entry = [&](Abbreviation abbreviation, const std::string& name) {
    put(out, abbreviation);
    put_text(out, name);
    put(out, code.address, uint64_t{code.bytes.size()});
  };
  put(out, kVersion, kStartOfSection, uint8_t{sizeof code.address});
  put_entry(Abbreviation::unit, code.lines.front().file);
  put(out, kStartOfSection);
  put_entry(Abbreviation::function, code.name);
  put(out, kEnd);
  return with_length(out);
}

/// Up to the list of files.
struct LineHeader {
  uint8_t instruction_size = 1;
  uint8_t operations_per_instruction = 1;
  uint8_t rows_are_statements = 1;
  int8_t line_base = 0;
  uint8_t line_range = 1;
  uint8_t opcode_base = 13;
  std::array<uint8_t, 12> operand_counts = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
  uint8_t end_of_folders = kEnd;
};

/// Code that belongs to no line lies between two sequences: gdb takes line 0 for the line before.
std::string line_table(const CodeDefinition& code) {
  std::string header;
  std::string program;
  std::map<std::string_view, size_t> file_numbers;
  put(header, LineHeader{});

  const SourceLine* previous = nullptr;  // in the present sequence
  const auto advance_to = [&](size_t offset) {
    put(program, Op::advance_pc);
    put_number(program, static_cast<int64_t>(offset - previous->offset));
  };
  const auto end_sequence = [&](size_t offset) {
    if (previous == nullptr) return;
    advance_to(offset);
    put(program, Op::extended, uint8_t{1}, ExtendedOp::end_sequence);
    previous = nullptr;
  };
  for (const SourceLine& line : code.lines) {
    if (line.line == 0) {
      end_sequence(line.offset);
      continue;
    }
    const auto [file, is_new] = file_numbers.emplace(line.file, file_numbers.size() + 1);
    if (is_new) {
      put_text(header, line.file);
      header.append(3, 0);  // no folder, time or size
    }
    if (previous != nullptr) {
      advance_to(line.offset);
    } else {
      put(program, Op::extended, uint8_t{9}, ExtendedOp::set_address, code.address + line.offset);
    }
    put(program, Op::set_file);
    put_number(program, static_cast<int64_t>(file->second));
    put(program, Op::advance_line);
    put_number(program, int64_t{line.line} - (previous != nullptr ? previous->line : 1));
    put(program, Op::copy);
    previous = &line;
  }
  end_sequence(code.bytes.size());
  put(header, kEnd);

  std::string out;
  put(out, kVersion);
  return with_length(out + with_length(header) + program);
}

}  // namespace

Dwarf describe_in_dwarf(const CodeDefinition& code) {
  return {abbreviations(), info(code), line_table(code)};
}

}  // namespace jitprobe::announce

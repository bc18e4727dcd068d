// Each reader of ours, and all that is done with what it has read. A target may throw InputError;
// any other end is a finding. ci/fuzz runs them under libFuzzer.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace peakgate::fuzz {

void read_record(std::string_view input);
void read_baseline(std::string_view input);
void read_result(std::string_view input);
void read_suite(std::string_view input);
void read_recording(std::string_view input);
void read_card(std::string_view input);
void read_sizes(std::string_view input);

/// The input for read_record that stands for a real record.
std::string seed_from_record(const std::filesystem::path& header_file);

/// Changes one value of a JSON text, since most changes of bytes do not get past the parser.
/// Empty if it is not JSON.
std::string mutate_json(std::string_view text, unsigned seed);

}  // namespace peakgate::fuzz

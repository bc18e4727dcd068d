#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <iostream>

#include "cli/cards.h"
#include "cli/init_templates.h"
#include "cli/installation.h"
#include "cli/verbs.h"
#include "support/error.h"
#include "support/secrets.h"
#include "support/text.h"

namespace peakgate::verbs {
namespace fs = std::filesystem;
namespace {

using Words = std::vector<std::string>;

constexpr const char* kDefaultName = "train";

/// A dangling link counts, since writing would go through it.
bool is_taken(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

/// Empty if the folder has none of the usual training scripts.
std::string usual_script() {
  for (const char* script : {"train.py", "src/train.py", "scripts/train.py", "main.py"}) {
    if (is_taken(script)) return script;
  }
  return "";
}

bool is_bare_key(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  });
}

/// After the script, else the module, else the program.
std::string name_for(const Words& words) {
  const auto script = std::ranges::find_if(words, [](auto& word) { return word.ends_with(".py"); });
  const auto module_option = std::find(words.begin(), words.end() - 1, "-m");
  std::string name = fs::path(script == words.end() ? words.front() : *script).stem();
  if (script == words.end() && module_option != words.end() - 1) {
    name = module_option[1].substr(module_option[1].rfind('.') + 1);
  }
  return is_bare_key(name) && !name.starts_with('-') ? name : kDefaultName;
}

/// A string that TOML and YAML both read back as `text`.
std::string in_quotes(const std::string& text) {
  std::string escaped;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += code < ' ' || code == 0x7f ? fmt::format("\\u{:04x}", code) : std::string(1, letter);
  }
  if (escaped != printable(escaped)) {
    throw InputError(fmt::format("'{}' is not UTF-8 text, which the files need", printable(text)));
  }
  return '"' + escaped + '"';
}

std::string entry_for(const std::string& name, Words words) {
  // One word with spaces in it is a line for the shell, unless it is a program's path.
  const bool is_line =
      words.size() == 1 && words[0].find(' ') != std::string::npos && !is_taken(words[0]);
  std::ranges::transform(words, words.begin(), in_quotes);
  return fmt::format("[commands.{}]\ncommand = {}\n", is_bare_key(name) ? name : in_quotes(name),
                     is_line ? words[0] : fmt::format("[{}]", fmt::join(words, ", ")));
}

/// Empty if no virtual GPU is asked for.
std::string virtual_gpu_keys(const GpuChoice& typed) {
  if (!choose_gpu(typed, {})) return "";
  return fmt::format("virtual_gpu = {}\n{}", in_quotes(typed.model.value_or("")),
                     typed.count ? fmt::format("gpu_count = {}\n", *typed.count) : "");
}

/// GitHub reads workflows only there. Outside a repository it is the current folder.
fs::path repository_root() {
  for (fs::path folder = fs::current_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (is_taken(folder / ".git")) return folder;
  }
  return fs::current_path();
}

/// Returns false, and leaves it alone, if the file is there already.
bool write_new_file(const fs::path& path, const std::string& content) {
  const auto refuse = [&](const std::string& cause) {
    return InputError(fmt::format("{}: cannot be written: {}", path.string(), cause));
  };
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) throw refuse(error.message());
  std::FILE* file = std::fopen(path.c_str(), "wx");
  if (file == nullptr && errno != EEXIST) throw refuse(std::strerror(errno));
  if (file == nullptr) {
    std::cout << "Kept  " << path.string() << ", which is there already\n";
    return false;
  }
  const bool is_written = std::fputs(content.c_str(), file) >= 0;
  if (std::fclose(file) != 0 || !is_written) {
    const std::string cause = std::strerror(errno);
    fs::remove(path, error);
    throw refuse(cause);
  }
  std::cout << "Wrote " << path.string() << '\n';
  return true;
}

void refuse_secrets(const Words& words) {
  const Words shown = words.size() == 1 ? Words{masked(words[0])} : masked_command(words);
  if (shown == words) return;
  throw InputError(
      fmt::format("{} is meant for git, and this command has a secret: {}\n"
                  "Keep it in the environment, and give the command as one string, as in:\n"
                  "  {} init -- 'python train.py --hf-token=$HF_TOKEN'",
                  kSuiteFileName, printable(shell_line(shown)), installation::program_name()));
}

void say_what_is_next(const std::string& first_step) {
  std::cout << fmt::format(
      "\nNext:\n"
      "  1. {0}\n"
      "  2. Record the baselines: {1} update\n"
      "  3. Gate against them:    {1} check\n"
      "  4. Commit both files and baselines/, and have git ignore peakgate-out/.\n"
      "  5. For GitHub Actions, set the repository variable PEAKGATE_SOURCE to peakgate's git URL\n"
      "     or wheel, and see that the workflow's step \"Set up the project\" suits yours.\n",
      first_step, installation::program_name());
}

}  // namespace

int init(const Options& options) {
  if (options.name && options.name->starts_with('-')) {
    throw InputError(fmt::format("--name: '{}' looks like an option", *options.name));
  }
  const std::string script = usual_script();
  const bool is_placeholder = options.command.empty() && script.empty();
  Words words = options.command;
  if (words.empty()) {
    words = {has_program({.command = {"python"}}) ? "python" : "python3",
             is_placeholder ? "train.py" : script};
  }
  if (words.front().empty()) throw InputError("there is no command after --");
  refuse_secrets(words);
  const std::string gpu_keys = virtual_gpu_keys(options.virtual_gpu);
  const std::string entry = entry_for(options.name.value_or(name_for(words)), words) + gpu_keys;

  const fs::path here = fs::current_path();
  const fs::path root = repository_root();
  std::string workflow(kWorkflow);
  workflow.replace(workflow.find(kFolderMark), kFolderMark.size(),
                   in_quotes(here.lexically_relative(root)));

  const bool is_new_suite = write_new_file(
      kSuiteFileName, fmt::format("{}{}{}{}", kSuiteIntroduction, entry, kCommandKeys,
                                  gpu_keys.empty() ? kVirtualGpuKeys : ""));
  const bool is_new_workflow =
      write_new_file((root / ".github/workflows/peakgate.yml").lexically_relative(here), workflow);

  if (!is_new_suite && !options.command.empty()) {
    std::cout << "\nTo gate this command too, add it to " << kSuiteFileName << ":\n\n" << entry;
  }
  if (!is_new_suite && !is_new_workflow) return 0;
  std::string first_step = fmt::format("Put your training command in {}.", kSuiteFileName);
  if (!is_new_suite) {
    first_step = fmt::format("See that {} lists what you want gated.", kSuiteFileName);
  } else if (!is_placeholder) {
    first_step = fmt::format("Look over {}, which runs: {}", kSuiteFileName, shell_line(words));
  }
  if (gpu_keys.empty()) {
    first_step +=
        "\n     To gate a CUDA program where there is no GPU, set virtual_gpu = \"h100\" there.";
  }
  say_what_is_next(first_step);
  return 0;
}

}  // namespace peakgate::verbs

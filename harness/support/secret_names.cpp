#include "support/secret_names.h"

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

namespace peakgate {
namespace {

// Each list has a space before and after every word.
constexpr std::string_view kPasswords = " password passwd passphrase passcode ";
constexpr std::string_view kSecrets =
    " secret secrets apikey accesskey secretkey privatekey credential credentials authorization "
    "cookie ";
constexpr std::string_view kAbbreviations = " pass pw pwd pat auth ";
/// Before "key", "token" or "pass".
constexpr std::string_view kOfAnAccount =
    " access account admin anthropic api app auth aws client comet db decryption deploy encryption "
    "ftp github hf hub licence license master neptune openai private proxy root secret service "
    "signing smtp ssh subscription user wandb ";
constexpr std::string_view kOfData =
    " audio backward batch blank bos by cache class cls column config data dataset dict end eod "
    "eos eot feature first foreign forward group id image index input join label last loss mask "
    "max metric min model monitor new next num output pad padding partition per primary prompt "
    "public sep sort sos special split start state stop target task text unk video ";
constexpr std::string_view kOfResults =
    " acc accuracy date epoch error eval name reward score size step test time train val value ";
/// After the word for a secret: where it is kept, or what it is like.
constexpr std::string_view kAboutASecret =
    " dir env file id len length manager name path provider stdin type url var ";
constexpr std::string_view kSwitches = " ask disable enable no prompt skip with without ";

bool lists(std::string_view list, const std::string& word) {
  return list.find(" " + word + " ") != std::string_view::npos;
}

/// In small letters, and without digits: "db.apiKey2" gives db, api and key.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  unsigned char before = ' ';
  for (const unsigned char letter : name) {
    if (std::isalpha(letter) != 0) {
      const bool is_hump = std::isupper(letter) != 0 && std::islower(before) != 0;
      if (std::isalpha(before) == 0 || is_hump) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(letter));
    }
    before = letter;
  }
  return words;
}

Secrecy secrecy_of_word(const std::string& word, const std::string& before) {
  if (lists(kPasswords, word) || word.ends_with("password")) return Secrecy::kPassword;
  if (lists(kSecrets, word) || word.ends_with("secret")) return Secrecy::kSure;
  const bool is_token = word.ends_with("token");
  if (!is_token && word != "key" && !lists(kAbbreviations, word)) {
    return lists(" login sig signature ", word) ? Secrecy::kPossible : Secrecy::kNone;
  }
  if (lists(kOfData, before) && !(is_token && before == "id")) return Secrecy::kPossible;
  const bool is_alone_a_password = before.empty() && lists(" pass pwd ", word);
  return is_token || is_alone_a_password || lists(kOfAnAccount, before) ? Secrecy::kSure
                                                                        : Secrecy::kLikely;
}

}  // namespace

Secrecy secrecy_of(std::string_view name) {
  if (name == "PWD") return Secrecy::kNone;
  // What precedes a dot only owns the value, as in `model.api.key`; the nearest word may qualify
  // it.
  const std::vector<std::string> words = words_of(name);
  const std::size_t own_words = words_of(name.substr(name.rfind('.') + 1)).size();
  const std::size_t first = words.size() - own_words;
  Secrecy most = Secrecy::kNone;
  for (std::size_t i = first; i < words.size(); ++i) {
    const bool has_qualifier = i > first || (i > 0 && lists(kOfAnAccount, words[i - 1]));
    const std::string before = has_qualifier ? words[i - 1] : "";
    Secrecy secrecy = secrecy_of_word(words[i], before);
    // `DB_PASSWORD_PROD` is one, but `token_dropout` and `password_file` are not.
    const bool is_plain =
        secrecy == Secrecy::kPassword || lists(kSecrets, words[i]) || lists(kOfAnAccount, before);
    if (i + 1 < words.size() && (!is_plain || lists(kAboutASecret, words.back()))) {
      secrecy = std::min(secrecy, Secrecy::kPossible);
    }
    most = std::max(most, secrecy);
  }
  return most;
}

bool takes_a_login(std::string_view option) {
  const std::vector<std::string> words = words_of(option);
  return option == "-u" || (option.starts_with("--") && !words.empty() &&
                            lists(" auth login user userpass ", words.back()));
}

bool names_data(std::string_view value) {
  return std::ranges::any_of(words_of(value), [](const std::string& word) {
    return lists(kOfData, word) || lists(kOfResults, word);
  });
}

bool is_switch(std::string_view option) {
  const std::vector<std::string> words = words_of(option);
  return !words.empty() && lists(kSwitches, words.front());
}

bool is_in_capitals(std::string_view name) {
  return std::ranges::none_of(name, [](unsigned char letter) { return std::islower(letter) != 0; });
}

}  // namespace peakgate

#pragma once
// Or the linter would blame this file for the JSON library's recursive copying, which passes
// through it.
#pragma GCC system_header

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

namespace peakgate {

/// Keeps its keys in order. At each new key, the library's own goes through all the others, and as
/// it grows it copies every value with all below it.
template <typename Key, typename Value, typename... Rest>
class OrderedObject : public nlohmann::ordered_map<Key, Value, Rest...> {
 public:
  using Base = nlohmann::ordered_map<Key, Value, Rest...>;
  using Base::Base;

  std::pair<typename Base::iterator, bool> emplace(const Key& key, Value&& value) {
    if (this->size() == this->capacity()) {
      typename Base::Container larger;
      larger.reserve(std::max<std::size_t>(2, 2 * this->size()));
      for (auto& [name, old] : *this) larger.emplace_back(name, std::move(old));
      this->swap(larger);
    }
    if (this->size() < kFewKeys) return Base::emplace(key, std::move(value));
    if (places_.size() != this->size()) {
      places_.clear();
      for (const auto& member : *this) places_.emplace(member.first, places_.size());
    }
    const auto [place, is_new] = places_.emplace(key, this->size());
    if (is_new) this->emplace_back(key, std::move(value));
    return {this->begin() + place->second, is_new};
  }

  Value& operator[](const Key& key) { return emplace(key, Value()).first->second; }

 private:
  static constexpr std::size_t kFewKeys = 64;
  std::map<Key, std::size_t> places_;
};

}  // namespace peakgate

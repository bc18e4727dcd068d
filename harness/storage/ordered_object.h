#pragma once
// Or the linter would blame this file for the JSON library's recursive copying, which passes
// through it.
#pragma GCC system_header

#include <algorithm>
#include <nlohmann/json.hpp>

namespace peakgate {

/// Keeps its keys in order. The library's own copies every value, with all below it, as it grows.
template <typename Key, typename Value, typename... Rest>
struct OrderedObject : nlohmann::ordered_map<Key, Value, Rest...> {
  using Base = nlohmann::ordered_map<Key, Value, Rest...>;
  using Base::Base;

  auto emplace(const Key& key, Value&& value) {
    if (this->size() == this->capacity()) {
      typename Base::Container larger;
      larger.reserve(std::max<std::size_t>(2, 2 * this->size()));
      for (auto& [name, old] : *this) larger.emplace_back(name, std::move(old));
      this->swap(larger);
    }
    return Base::emplace(key, std::move(value));
  }

  Value& operator[](const Key& key) { return emplace(key, Value()).first->second; }
};

}  // namespace peakgate

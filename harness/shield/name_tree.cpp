#include "shield/name_tree.h"

#include <sys/stat.h>

#include "shield/paths.h"

namespace peakgate::shield {

std::string NameTree::real_of(const std::string& seen) const {
  const Node* node = &root_;
  std::string_view rest = seen;
  for (std::string_view name; !(name = take_name(rest)).empty();) {
    const auto child = node->children.find(name);
    if (child == node->children.end()) return joined(node->real, name).append(rest);
    if (child->second == nullptr) return "";
    node = child->second.get();
  }
  return node->real;
}

std::string NameTree::seen_of(const std::string& real) const {
  if (!real.starts_with('/')) return "";
  std::string known = real;
  while (!by_real_.contains(known)) known = parent_of(known);
  const Node* node = by_real_.at(known);
  std::string_view rest = std::string_view(real).substr(known.size());
  std::string seen;
  if (const std::string_view name = take_name(rest); !name.empty()) {
    if (node->children.contains(name)) return "";  // It was deleted or replaced.
    seen.append("/").append(name).append(rest);
  }
  for (; node->parent != nullptr; node = node->parent) seen.insert(0, "/" + node->name);
  return seen.empty() ? "/" : seen;
}

const NameTree::Node* NameTree::find(const std::string& seen) const {
  const Node* node = &root_;
  std::string_view rest = seen;
  for (std::string_view name; node != nullptr && !(name = take_name(rest)).empty();) {
    const auto child = node->children.find(name);
    node = child == node->children.end() ? nullptr : child->second.get();
  }
  return node;
}

void NameTree::point(const std::string& seen, const std::string& real) {
  Node& parent = pin(parent_of(seen));
  std::unique_ptr<Node>& node = parent.children[name_of(seen)];
  if (node == nullptr) {
    node = std::make_unique<Node>(Node{.parent = &parent, .name = name_of(seen)});
  }
  by_real_.erase(node->real);
  node->real = real;
  by_real_[real] = node.get();
}

std::unique_ptr<NameTree::Node> NameTree::take(const std::string& seen) {
  Node& parent = *pin(seen).parent;
  const auto child = parent.children.find(name_of(seen));
  std::unique_ptr<Node> node = std::move(child->second);
  // A loader makes and deletes a name for each batch, and none of those needs remembering.
  struct stat status{};
  if (lstat(joined(parent.real, node->name).c_str(), &status) != 0) parent.children.erase(child);
  return node;
}

void NameTree::put(const std::string& seen, std::unique_ptr<Node> node) {
  Node& parent = pin(parent_of(seen));
  node->parent = &parent;
  node->name = name_of(seen);
  parent.children[name_of(seen)] = std::move(node);
}

void NameTree::forget(const Node& node) {  // NOLINT(misc-no-recursion)
  by_real_.erase(node.real);
  for (const auto& [name, child] : node.children) {
    if (child != nullptr) forget(*child);
  }
}

void NameTree::mark_changed(const std::string& folder) {
  clock_gettime(CLOCK_REALTIME, &pin(folder).changed.emplace());
}

NameTree::Node& NameTree::pin(const std::string& seen) {
  Node* node = &root_;
  std::string_view rest = seen;
  for (std::string_view name; !(name = take_name(rest)).empty();) {
    const auto [child, is_new] = node->children.try_emplace(std::string(name));
    if (is_new) {
      child->second = std::make_unique<Node>(
          Node{.real = joined(node->real, name), .parent = node, .name = child->first});
      by_real_[child->second->real] = child->second.get();
    }
    if (child->second == nullptr) fail(ENOENT);
    node = child->second.get();
  }
  return *node;
}

}  // namespace peakgate::shield

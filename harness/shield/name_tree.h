// Where the names that the program sees differ from those on disk.
#pragma once

#include <ctime>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

namespace peakgate::shield {

/// A *seen* path is the program's name for a file, and a *real* path is where the file lies. A node
/// ties one to the other, and any name that a node has no child for is looked up under its real
/// path. So to move or delete a file or a whole folder is only to edit this tree.
class NameTree {
 public:
  struct Node {
    std::string real;
    /// When the program last added or removed a name in this folder.
    std::optional<timespec> changed;
    /// A null child is a name that was deleted.
    std::map<std::string, std::unique_ptr<Node>, std::less<>> children;
    Node* parent = nullptr;
    std::string name;
  };

  NameTree() { by_real_["/"] = &root_; }

  /// Empty if the program has deleted that name or a folder above it.
  [[nodiscard]] std::string real_of(const std::string& seen) const;

  /// Empty if the file no longer has a name.
  [[nodiscard]] std::string seen_of(const std::string& real) const;

  /// Null if nothing at or below that path has changed.
  [[nodiscard]] const Node* find(const std::string& seen) const;

  /// Makes the name stand for another file. Its children stay.
  void point(const std::string& seen, const std::string& real);

  /// Takes a name away, with all below it.
  std::unique_ptr<Node> take(const std::string& seen);

  /// Gives what was taken a name, which must be free.
  void put(const std::string& seen, std::unique_ptr<Node> node);

  /// For what was taken, and gets no other name.
  void forget(const Node& node);

  void mark_changed(const std::string& folder);

  /// Every node, by its real path.
  [[nodiscard]] const auto& nodes() const { return by_real_; }

 private:
  /// Makes the node if there is none, and those above it.
  Node& pin(const std::string& seen);

  Node root_{.real = "/"};
  std::unordered_map<std::string, Node*> by_real_;
};

}  // namespace peakgate::shield

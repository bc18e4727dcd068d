// Decides one system call that names a file.
#pragma once

#include "shield/overlay.h"
#include "shield/rules.h"
#include "shield/tracee.h"

namespace peakgate::shield {

/// Names are changed here, in the overlay. Whatever opens or makes a file is left to the program's
/// own call with another path, so that its flags, its umask and its waiting are the kernel's
/// business.
class Request {
 public:
  /// `scratch` is where in the program the reply's data will be put.
  Request(Overlay& overlay, const Tracee& tracee, const Rule& rule, Word scratch);

  /// Once only. May end in fail().
  Reply answer();

 private:
  [[nodiscard]] Word argument(int place) const { return call_.arguments.at(place); }
  [[nodiscard]] int flags() const;
  [[nodiscard]] Place resolve(const std::string& path, bool follow) const;
  [[nodiscard]] Place place_of(Rule::Name name, bool follow);
  [[nodiscard]] Place target();

  void send_to(const std::string& real);
  void look_at(const Place& place);
  void give_text(const std::string& text, int buffer);

  void stat();
  void read_link();
  void working_folder();
  void execute();
  void open();
  void change_content(const Place& place, bool empty);
  void set_attribute();
  void make();
  void change_names();
  void socket_address();

  Overlay& overlay_;
  const Tracee& tracee_;
  const Rule& rule_;
  SystemCall call_;
  std::string path_;  // The last that was read from the program.
  Reply reply_;
};

}  // namespace peakgate::shield

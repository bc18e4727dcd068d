// Tells the probe when an installed module is being imported, in any Python program.
#pragma once

namespace peakgate::probe::python {

/// Stands in front of the function that loads each module. Needs the GIL, and an interpreter that
/// has been initialised.
void watch_imports();

/// What is allocated while it lives counts as imported.
class Import {
 public:
  Import();
  ~Import();
  Import(const Import&) = delete;
  Import& operator=(const Import&) = delete;

 private:
  bool is_outermost_ = false;
};

/// Whether `module` is the package `name`, or inside it.
bool is_in_package(const char* module, const char* name);

}  // namespace peakgate::probe::python

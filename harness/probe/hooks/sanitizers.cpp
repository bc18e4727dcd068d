// The address sanitizer would end a program in which any library comes before its own. The runner
// says the same in ASAN_OPTIONS, for a program that has a function of this name itself.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

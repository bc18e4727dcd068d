// What the runner and the virtual GPU tell each other. Like the record, it lasts for one run.
#pragma once

namespace peakgate::record {

/// "COUNT MEMORY CONTEXT NUMBER=VALUE,NUMBER=VALUE,... NAME", where the pairs are attributes.
inline constexpr const char* kVirtualGpuVariable = "PEAKGATE_VIRTUAL_GPU";

/// A folder that all the processes of the run share.
inline constexpr const char* kVirtualFolderVariable = "PEAKGATE_VIRTUAL_FOLDER";

/// A file in that folder. Each line is one of the keys below, and its fields, between tabs.
inline constexpr const char* kVirtualReportName = "report";
inline constexpr const char* kRefusedKey = "refused";     // CALL
inline constexpr const char* kMissingKey = "missing";     // WHAT
inline constexpr const char* kCpuBuildKey = "cpu build";  // No fields.

/// WHAT, and then FILE PLACE FUNCTION for each frame, innermost first. The place is a Python
/// frame's line, or a return address in its module, and then the function is empty.
inline constexpr const char* kMadeUpKey = "made up";

}  // namespace peakgate::record

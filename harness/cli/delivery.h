#pragma once

#include "analysis/result.h"
#include "cli/options.h"
#include "cli/output_folder.h"
#include "storage/recording_file.h"

namespace peakgate {

/// Writes the result, the recording if there is one, the snapshot and the report into --out, and
/// says where they are. Throws InputError only for the result, on which the verdict depends.
void deliver(const Result& result, const RecordingWriter* recording, const OutputFolder& output,
             const Options& options, Supervisor& supervisor);

}  // namespace peakgate

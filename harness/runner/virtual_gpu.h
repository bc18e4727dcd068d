// Puts the virtual GPU into a run, and reads what it has to say afterwards.
#pragma once

#include <filesystem>

#include "analysis/measurement.h"
#include "runner/supervisor.h"

namespace peakgate {

inline constexpr const char* kVirtualGpuLibrary = "libpeakgate_virtual_gpu.so";

/// Sets all of the launch's variables that the stand-in needs but LD_PRELOAD, which must hold
/// `library`. `folder` is made here, and must last for the run.
void prepare_virtual_gpu(Launch& launch, const VirtualGpu& gpu,
                         const std::filesystem::path& library, const std::filesystem::path& folder);

/// `program_folder` is where the program ran; empty for the current folder.
void read_virtual_report(Measurement& measurement, const VirtualGpu& gpu,
                         const std::filesystem::path& folder,
                         const std::filesystem::path& program_folder);

}  // namespace peakgate

// A card's file: docs/cards.md has its keys.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/virtual_gpu.h"

namespace peakgate {

struct CardAttribute {
  int number;                // CUdevice_attribute
  std::string_view name;     // The driver's own, in lower case and less its prefix.
  std::optional<int> usual;  // For a file that leaves it out. With none, a file must give it.
  int least = 0;             // Libraries divide by some of these.
};

/// The driver's attributes that a file holds. Left out are the limits of textures and surfaces,
/// which PyTorch does not use, and what belongs to a machine, such as a card's place on the bus.
/// Stored files rely on the usual values.
inline constexpr auto kCardAttributes = std::to_array<CardAttribute>({
    {75, "compute_capability_major", {}, 1},
    {76, "compute_capability_minor"},
    {16, "multiprocessor_count", {}, 1},
    {39, "max_threads_per_multiprocessor", {}, 1},
    {106, "max_blocks_per_multiprocessor", {}, 1},
    {81, "max_shared_memory_per_multiprocessor", {}, 1},
    {97, "max_shared_memory_per_block_optin", {}, 1},
    {38, "l2_cache_size", {}, 1},
    {13, "clock_rate"},
    {36, "memory_clock_rate"},
    {37, "global_memory_bus_width"},

    {111, "reserved_shared_memory_per_block", 1024},
    {108, "max_persisting_l2_cache_size", 0},
    {109, "max_access_policy_window_size", 0},
    {40, "async_engine_count", 2},
    {32, "ecc_enabled", 1},
    {87, "single_to_double_precision_perf_ratio", 2},
    {107, "generic_compression_supported", 0},
    {120, "cluster_launch", 0},
    {126, "mem_sync_domain_count", 1},
    {127, "tensor_map_access_supported", 0},
    {129, "unified_function_pointers", 0},

    {1, "max_threads_per_block", 1024, 1},
    {2, "max_block_dim_x", 1024, 1},
    {3, "max_block_dim_y", 1024, 1},
    {4, "max_block_dim_z", 64, 1},
    {5, "max_grid_dim_x", 2147483647, 1},
    {6, "max_grid_dim_y", 65535, 1},
    {7, "max_grid_dim_z", 65535, 1},
    {8, "max_shared_memory_per_block", 49152, 1},
    {9, "total_constant_memory", 65536},
    {10, "warp_size", 32, 1},
    {11, "max_pitch", 2147483647},
    {12, "max_registers_per_block", 65536, 1},
    {82, "max_registers_per_multiprocessor", 65536, 1},
    {14, "texture_alignment", 512, 1},
    {51, "texture_pitch_alignment", 32, 1},
    {30, "surface_alignment", 512, 1},
    {15, "gpu_overlap", 1},
    {18, "integrated", 0},
    {19, "can_map_host_memory", 1},
    {31, "concurrent_kernels", 1},
    {41, "unified_addressing", 1},
    {78, "stream_priorities_supported", 1},
    {79, "global_l1_cache_supported", 1},
    {80, "local_l1_cache_supported", 1},
    {83, "managed_memory", 1},
    {89, "concurrent_managed_access", 1},
    {90, "compute_preemption_supported", 1},
    {91, "can_use_host_pointer_for_registered_mem", 1},
    {95, "cooperative_launch", 1},
    {96, "cooperative_multi_device_launch", 1},
    {99, "host_register_supported", 1},
    {113, "read_only_host_register_supported", 1},
    {102, "virtual_memory_management_supported", 1},
    {103, "handle_type_posix_file_descriptor_supported", 1},
    {115, "memory_pools_supported", 1},
    {119, "mempool_supported_handle_types", 1},
    {122, "can_use_64_bit_stream_mem_ops", 1},
    {123, "can_use_stream_wait_value_nor", 1},
    {125, "ipc_event_supported", 1},
});

enum class CardOrigin : std::uint8_t {
  kPublished,  // Put together by hand.
  kMeasured,   // Read from a real card.
  kVirtual,    // Read from a virtual GPU.
};

struct CardFile {
  Card card;  // With each of kCardAttributes.
  CardOrigin origin = CardOrigin::kPublished;
  std::string source;  // Where the figures come from, for people.
};

/// Throws InputError, with the file, the line and the key.
CardFile read_card_file(const std::filesystem::path& file);

std::string card_file_text(const CardFile& file);

/// As a file spells it.
std::string name_of(CardOrigin origin);

}  // namespace peakgate

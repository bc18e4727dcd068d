#include "support/gzip.h"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include <array>
#include <cstring>
#include <memory>

#include "support/error.h"

namespace peakgate {

std::string gzipped(std::string_view text, std::string comment) {
  constexpr int kWithGzipHeader = MAX_WBITS + 16;
  z_stream stream{};
  gz_header header{.comment = reinterpret_cast<Bytef*>(comment.data())};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kWithGzipHeader, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  deflateSetHeader(&stream, &header);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string read_gzip_file(const std::filesystem::path& path, std::size_t most_mib) {
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("{}: {}", path.string(), cause));
  };
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  std::string text;
  std::array<char, 65536> chunk{};
  for (int count = 0; file && (count = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), count);
    if (text.size() > most_mib << 20) throw refuse(fmt::format("is larger than {} MiB", most_mib));
  }
  int status = Z_ERRNO;
  if (file) gzerror(file.get(), &status);
  if (status == Z_ERRNO) throw refuse(fmt::format("cannot be read: {}", std::strerror(errno)));
  if (status == Z_BUF_ERROR) throw refuse("is cut short");
  if (status != Z_OK) throw refuse("is damaged: it does not unpack to what was packed");
  return text;
}

}  // namespace peakgate

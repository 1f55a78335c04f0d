// The codecs of metadata and Avro files. Decoding throws Malformed, also on an outsized result.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace firn::iceberg {

bool IsGzip(absl::string_view data);
std::string Gzip(absl::string_view data);
std::string Gunzip(absl::string_view data);

// Raw deflate, with no zlib header.
std::string Deflate(absl::string_view data);

// One block of an Avro file whose `avro.codec` is `codec`.
std::string DecompressAvroBlock(absl::string_view codec, absl::string_view data);

}  // namespace firn::iceberg

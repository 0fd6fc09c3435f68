#include "services/console/tar_writer.h"

#include <archive.h>
#include <archive_entry.h>

namespace shunter::console {

TarWriter::TarWriter(http::Stream* connection)
    : connection_(connection), writer_(archive_write_new(), archive_write_free) {
  const auto send = [](archive*, void* self, const void* block, size_t size) -> la_ssize_t {
    TarWriter& tar = *static_cast<TarWriter*>(self);
    const std::string_view bytes(static_cast<const char*>(block), size);
    if (tar.sent_.ok()) tar.sent_ = tar.connection_->Write(Format("{:x}\r\n{}\r\n", size, bytes));
    return tar.sent_.ok() ? std::ssize(bytes) : -1;
  };
  // GNU's format takes a name of any length as bytes, whatever the locale.
  archive_write_set_format_gnutar(writer_.get());
  archive_write_set_bytes_per_block(writer_.get(), 0);
  archive_write_open(writer_.get(), this, nullptr, send, nullptr);
}

// Freeing the writer would fill the rest of an unfinished file with zeros, and send those.
TarWriter::~TarWriter() { sent_ = absl::CancelledError(); }

Status TarWriter::Begin(const std::string& name, int64_t size, Nanos time) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), name.ends_with('/') ? AE_IFDIR | 0755U : AE_IFREG | 0644U);
  archive_entry_set_size(entry.get(), size);
  archive_entry_set_mtime(entry.get(), time / kSecond, 0);
  return Check(archive_write_header(writer_.get(), entry.get()));
}

Status TarWriter::Write(std::string_view bytes) {
  return Check(archive_write_data(writer_.get(), bytes.data(), bytes.size()));
}

Status TarWriter::Finish() {
  RETURN_IF_ERROR(Check(archive_write_close(writer_.get())));
  return connection_->Write("0\r\n\r\n");
}

Status TarWriter::Check(int64_t result) const {
  RETURN_IF_ERROR(sent_);
  return result >= 0 ? OkStatus() : Internal("libarchive failed with {}.", result);
}

}  // namespace shunter::console

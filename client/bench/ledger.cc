#include "client/bench/ledger.h"

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"

namespace firn::cli::bench {

void FileSum::Add(const std::string& path) {
  ++count;
  hash += absl::Hash<std::string>()(path);
}

void FileSum::Remove(const std::string& path) {
  --count;
  hash -= absl::Hash<std::string>()(path);
}

void Ledger::Enter(const v1::Change& change, int64_t version) {
  const absl::MutexLock lock(&mutex_);
  ++commits_;
  if (version >= std::ssize(acknowledged_)) acknowledged_.resize(version + 1);
  if (acknowledged_[version]) duplicate_version_ = version;
  acknowledged_[version] = true;
  for (const v1::ContentFile& file : change.add_files()) files_.Add(file.path());
  for (const v1::FileRef& file : change.remove_files()) files_.Remove(file.path());
}

int64_t Ledger::commits() const {
  const absl::MutexLock lock(&mutex_);
  return commits_;
}

std::vector<int64_t> Ledger::VersionsOfOthers(int64_t version) const {
  const absl::MutexLock lock(&mutex_);
  std::vector<int64_t> others;
  for (int64_t each = 2; each <= version; ++each) {
    if (each >= std::ssize(acknowledged_) || !acknowledged_[each]) others.push_back(each);
  }
  return others;
}

absl::Status Ledger::Check(int64_t version, const FileSum& files) const {
  const absl::MutexLock lock(&mutex_);
  if (duplicate_version_ != 0) {
    return absl::DataLossError(absl::StrCat("two commits were given version ", duplicate_version_));
  }
  if (version != commits_ + 1 || std::ssize(acknowledged_) > version + 1) {
    return absl::DataLossError(
        absl::StrCat(commits_, " commits were acknowledged, but it has had ", version - 1));
  }
  if (files == files_) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("its ", files.count, " files are not the ", files_.count,
                                          " that were committed"));
}

}  // namespace firn::cli::bench

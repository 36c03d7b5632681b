#pragma once

#include <cstdint>
#include <memory>
#include <new>

#include "bregman/base/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace bregman {

// Uninitialised, cache-aligned storage that only ever grows, so that a workspace can be reused.
template <class T>
class Buffer {
 public:
  // Discards the contents.
  T* reserve(Index count) {
    if (count > capacity_) {
      capacity_ = 0;
      data_.reset();
      data_.reset(static_cast<T*>(::operator new(count * sizeof(T), kAlignment)));
      capacity_ = count;
      prefer_huge_pages();
    }
    return data_.get();
  }

  T* data() const { return data_.get(); }
  T& operator[](Index i) const { return data_.get()[i]; }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Release {
    void operator()(T* data) const { ::operator delete(data, kAlignment); }
  };

  // Faulting in small pages costs more than most single passes over them.
  void prefer_huge_pages() const {
#ifdef MADV_HUGEPAGE
    constexpr std::uintptr_t kPage = 4096, kWorthwhile = 4 << 20;
    const std::uintptr_t bytes = capacity_ * sizeof(T);
    const auto start = reinterpret_cast<std::uintptr_t>(data_.get()) / kPage * kPage;
    if (bytes >= kWorthwhile) madvise(reinterpret_cast<void*>(start), bytes, MADV_HUGEPAGE);
#endif
  }

  std::unique_ptr<T, Release> data_;
  Index capacity_ = 0;
};

}  // namespace bregman

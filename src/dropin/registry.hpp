// What the drop-in keeps beside cuSOLVER's opaque objects.
#pragma once

#include <mutex>
#include <unordered_map>

namespace shoal::dropin {

template <class Value>
class Registry {
 public:
  // Never destroyed, since a program may destroy its handles while it exits.
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  // Null if there is none. A value stays where it is until it is removed.
  Value* find(const void* key) {
    const std::lock_guard lock(mutex_);
    const auto found = values_.find(key);
    return found != values_.end() ? &found->second : nullptr;
  }
  Value& find_or_create(const void* key) {
    const std::lock_guard lock(mutex_);
    return values_[key];
  }
  void remove(const void* key) {
    const std::lock_guard lock(mutex_);
    values_.erase(key);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<const void*, Value> values_;
};

}  // namespace shoal::dropin

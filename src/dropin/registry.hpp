// What the drop-in keeps beside the vendor's opaque objects.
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
  Value& find_or_create(const void* key, const auto&... arguments) {
    const std::lock_guard lock(mutex_);
    return values_.try_emplace(key, arguments...).first->second;
  }
  // The value dies after the lock is given up: a session destroys Shoal's handles, and that comes back here.
  void remove(const void* key) {
    std::unique_lock lock(mutex_);
    const auto removed = values_.extract(key);
    lock.unlock();
  }

 private:
  std::mutex mutex_;
  std::unordered_map<const void*, Value> values_;
};

}  // namespace shoal::dropin

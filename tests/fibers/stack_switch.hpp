// A call stack that can be left and resumed.
#pragma once

#include <cstddef>
#include <memory>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace fibers {

class Stack {
 public:
#ifdef __x86_64__
  // swapcontext makes a system call, which would be most of the tests' time.
  void start_at(void (*entry)()) {
    memory_.reset(new std::byte[kBytes]);
    void** top = reinterpret_cast<void**>(memory_.get() + kBytes);
    top[-1] = nullptr, top[-2] = reinterpret_cast<void*>(entry);
    pointer_ = static_cast<void*>(top - 2 - kSavedRegisters);
  }
  void switch_to(Stack& other) { swap(&pointer_, other.pointer_); }

 private:
  static constexpr int kSavedRegisters = 6;
  __attribute__((naked, noipa)) static void swap(void** /*from*/, void* /*to*/) {
    asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov %rsi, %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
  }
  void* pointer_ = nullptr;
#else
  void start_at(void (*entry)()) {
    memory_.reset(new std::byte[kBytes]);
    getcontext(&context_);
    context_.uc_stack.ss_sp = memory_.get(), context_.uc_stack.ss_size = kBytes;
    makecontext(&context_, entry, 0);
  }
  void switch_to(Stack& other) { swapcontext(&context_, &other.context_); }

 private:
  ucontext_t context_ = {};
#endif
  // Not a multiple of the page, so that the tops of the stacks spread over the cache.
  static constexpr std::size_t kBytes = (256 << 10) + 320;
  std::unique_ptr<std::byte[]> memory_;
};

}  // namespace fibers

// Linked into every program of the ThreadSanitizer build. Abseil is prebuilt
// without the sanitizer, which therefore cannot see that its locks order
// anything. These definitions take the place of the library's, call them, and
// report the ordering.
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"

#define TEMPER_QUOTE(word) #word
#define TEMPER_EXPAND_AND_QUOTE(word) TEMPER_QUOTE(word)
#define TEMPER_IN_ABSL \
  "4absl12" TEMPER_EXPAND_AND_QUOTE(ABSL_OPTION_INLINE_NAMESPACE_NAME)

namespace {

// Calls the library's function whose mangled name is `name`. Each use has its
// own `Tag`, and so its own cached address.
template <int Tag, typename Result, typename... Arguments>
Result CallLibrary(const char* name, Arguments... arguments) {
  static const auto function =
      reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name));
  return function(arguments...);
}

// Readers release to an address of their own, which only writers acquire. A
// race between two readers therefore still shows.
void* ReadersOf(void* mutex) { return static_cast<char*>(mutex) + 1; }

void AcquireAsWriter(void* mutex) {
  __tsan_acquire(mutex);
  __tsan_acquire(ReadersOf(mutex));
}

}  // namespace

namespace absl {
ABSL_NAMESPACE_BEGIN

#ifdef ABSL_HAVE_THREAD_SANITIZER
// The header expects this of a library that was built with the sanitizer.
void Mutex::Dtor() { __tsan_mutex_destroy(this, __tsan_mutex_not_static); }
#endif

void Mutex::lock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  CallLibrary<__LINE__, void>("_ZN" TEMPER_IN_ABSL "5Mutex4lockEv", this);
  AcquireAsWriter(this);
}

void Mutex::unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  __tsan_release(this);
  CallLibrary<__LINE__, void>("_ZN" TEMPER_IN_ABSL "5Mutex6unlockEv", this);
}

void Mutex::lock_shared() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  CallLibrary<__LINE__, void>("_ZN" TEMPER_IN_ABSL "5Mutex11lock_sharedEv",
                              this);
  __tsan_acquire(this);
}

void Mutex::unlock_shared() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  __tsan_release(ReadersOf(this));
  CallLibrary<__LINE__, void>("_ZN" TEMPER_IN_ABSL "5Mutex13unlock_sharedEv",
                              this);
}

bool Mutex::AwaitCommon(const Condition& cond,
                        synchronization_internal::KernelTimeout t) {
  __tsan_release(this);
  const bool met =
      CallLibrary<__LINE__, bool>("_ZN" TEMPER_IN_ABSL
                                  "5Mutex11AwaitCommonERKNS0_9ConditionENS0_"
                                  "24synchronization_internal13KernelTimeoutE",
                                  this, &cond, t);
  AcquireAsWriter(this);
  return met;
}

bool CondVar::WaitCommon(Mutex* mutex,
                         synchronization_internal::KernelTimeout t) {
  __tsan_release(mutex);
  const bool timed_out =
      CallLibrary<__LINE__, bool>("_ZN" TEMPER_IN_ABSL
                                  "7CondVar10WaitCommonEPNS0_5MutexENS0_"
                                  "24synchronization_internal13KernelTimeoutE",
                                  this, mutex, t);
  AcquireAsWriter(mutex);
  return timed_out;
}

void Notification::Notify() {
  __tsan_release(this);
  CallLibrary<__LINE__, void>("_ZN" TEMPER_IN_ABSL "12Notification6NotifyEv",
                              this);
}

void Notification::WaitForNotification() const {
  CallLibrary<__LINE__, void>(
      "_ZNK" TEMPER_IN_ABSL "12Notification19WaitForNotificationEv", this);
  __tsan_acquire(const_cast<Notification*>(this));
}

ABSL_NAMESPACE_END
}  // namespace absl

// What `fork` does to OpenMP. Its threads are not copied, and GNU's runtime waits for them for ever on the thread that
// forked.
#pragma once

namespace shoal::impl::cpu {

// Whether the process has been forked since this library was loaded.
bool forked_after_loading();

// Whether this thread may have led a team of OpenMP threads in another process.
bool may_have_lost_its_team();

}  // namespace shoal::impl::cpu

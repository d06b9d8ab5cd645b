/* Returns the calling thread's call stack as a site. It is fast enough to call at every launch. */
#pragma once
#include "base/core.h"

Site site_capture_callers(void);

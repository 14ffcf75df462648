"""What every task needs, once: settings, folders, tables, checkpoints, progress and errors."""

import os
import resource

# Arrow's own allocator reserves a gigabyte of addresses at once, which `ulimit -v` counts as
# used. Arrow reads this variable when it is imported.
if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

"""A package per task, with its data readers and its measures. `registry` lists them."""

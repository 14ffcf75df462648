"""Where workers run: in this process, or as Ray actors that exchange messages."""

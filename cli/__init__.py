"""The `emcomm` command. Each command parses, calls one function and prints.

Heavy imports wait until a command runs, so that `--help` is quick.
"""

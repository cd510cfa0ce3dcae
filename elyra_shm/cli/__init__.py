"""The `elyra-shm` command: one module a subcommand."""

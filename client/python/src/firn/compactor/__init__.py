"""The command `firn-compactor`."""

"""`firn-import`. docs/moving.md describes it."""

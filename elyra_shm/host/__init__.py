"""Everything that imports Elyra."""

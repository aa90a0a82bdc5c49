"""Is it the target? Evidence, memory, the phases and the search."""

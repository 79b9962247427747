"""General helpers: threads, seeds, hashes, settings and text. They know nothing of recommenders."""

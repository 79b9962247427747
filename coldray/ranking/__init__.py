"""The lists that a visit gets: the live state and its replay, the rules, the live ranker, and the policies."""

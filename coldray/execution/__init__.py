"""The runners of a plan's calls, on Ray or in this process."""

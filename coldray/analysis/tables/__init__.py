"""The tables that every study has, each reduced from its cells."""

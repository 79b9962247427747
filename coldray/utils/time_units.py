"""Times and lengths of time are int64 microseconds, and times count from 1970 in UTC."""

DAY = 86_400_000_000
# Later than any time, with room to add a delay.
NEVER = 2**62

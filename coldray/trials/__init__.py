"""What all scenarios are built from: the `Scenario` and `Trial` types, strata, splits and the leakage audit."""

"""Statistics as pure functions of arrays: intervals, tests and stratified estimates."""

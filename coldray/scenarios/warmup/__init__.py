"""The `warmup` scenario: hidden items get their first interactions, a few at a time."""

from coldray.trials.declaration import Declaration, Option

DECLARATION = Declaration(
    purpose="Find after how many interactions the donor should take over.",
    trials="trials:Warmup",
    findings="findings:WarmupFindings",
    report="report:WarmupReport",
    options=(Option("reveal", "numbers", "N,N", "The steps of a warm-up.  [default: 0,1,2,5,10,20]"),),
)

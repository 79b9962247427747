"""A scenario with two tasks, and its own option, table, verdict, figure and report section."""

from coldray.trials.declaration import Declaration, Option

DECLARATION = Declaration(
    purpose="Find whether light or heavy users gain more.",
    trials="trials:Toy",
    findings="findings:ToyFindings",
    report="report:ToyReport",
    options=(Option("every", "number", "N", "Hide every Nth item."),),
)

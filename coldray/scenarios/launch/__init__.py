"""The `launch` scenario: the log replayed visit by visit, with new items in one list with the old ones."""

from coldray.trials.declaration import Declaration, Invitation, Option

DECLARATION = Declaration(
    purpose="Replay the log visit by visit, against simple rules.",
    trials="trials:Launch",
    findings="findings:LaunchFindings",
    report="report:LaunchReport",
    options=(
        Option("windows", "number", "N", "Tested windows of a launch.  [default: 6]"),
        Option("cutoffs", "texts", "T,T,T", "Or times, with a window between each two. The first validates."),
        Option("slots", "numbers", "M,M", "Places for new items.  [default: 1,2]"),
        Option("gap", "text", "TIME", "A longer pause ends a visit.  [default: 30 minutes]"),
        Option("delay", "text", "TIME", "How long an event takes to reach the ranker.  [default: 0]"),
        Option("visits", "text", "N|all", "Visits scored in each window and list.  [default: 2000]"),
    ),
    exclusive=("windows", "cutoffs"),
    invitation=Invitation(
        heading="The whole list",
        missing="Users see new and existing items in one list, but here new items met only each other.",
        advice="replay a launch. These items were hidden at random, and ranked among themselves. The data has times, "
        "so see how later ones do in a whole list.",
    ),
)

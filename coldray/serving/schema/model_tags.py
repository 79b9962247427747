"""The tags of the model itself, its whole lists and its neighbour search."""

from coldray.serving.schema.record import Record

MODEL_TAGS = {
    "finder": Record("linalg.neighbour_search:Finder", "warm k depth exact_up_to"),
    "by similarity": Record("linalg.neighbour_search:by_similarity"),
    "equally": Record("linalg.neighbour_search:equally"),
    "model": Record(
        "serving.parts:Parts", "reading usual user_ids warm_ids encoders transfer rankers state rules calibrator"
    ),
    "rankers": Record("serving.rankers:Rankers", "new joining donor whole whole_policy slots pace can_fold chances"),
    "pace": Record("serving.rankers:Pace", "gap delay until patience half_life"),
    "state": Record(
        "serving.saved_state:SavedState", "times more_users more_items described pairs passed waiting hashes"
    ),
    "described": Record("serving.saved_state:Described", "items content labels"),
    "rows": Record("ingest.new_events:EventRows", "user item time weight"),
    "logistic curve": Record("metrics.calibration:Logistic", "slope intercept"),
    "step function": Record("metrics.calibration:Steps", "starts levels"),
    "item times": Record("ranking.inventory:ItemTimes", "released first_row retired"),
    "events": Record("ranking.state:Feed", "user item time weight"),
    "live ranker": Record("ranking.live_ranker:LiveRanker", "cosines half_life weights"),
    "live weights": Record("ranking.live_ranker:LearntWeights", "matrix centre context_mean context_spread"),
    "live blend": Record("methods.live:Blend", "donor method columns reference ranker"),
    "whole live blend": Record("methods.live:WholeBlend", "donor method columns reference ranker"),
    "by newest": Record("ranking.rules:by_newest"),
    "by trend": Record("ranking.rules:ByTrend", "half_life"),
    "chances": Record("serving.migrations.format_1_lists:ChanceModel", "coefficients covariances"),
    "lister": Record("serving.migrations.format_1_lists:FrozenLists", "donor history k blend"),
    "blend": Record("serving.migrations.format_1_lists:ChanceBlend", "old new of_items reference warm"),
}

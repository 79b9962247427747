"""The tags of the fitted encoders."""

from coldray.serving.schema.record import Record

ENCODER_TAGS = {
    "splines": Record("data.encoders:Splines", "knots"),
    "encoders": Record("data.fitted:Encoders", "features categories"),
    "encoder": Record("data.fitted:Encoder", "name kind normalize columns"),
    "vocabulary": Record("data.fitted:Vocabulary", "tokens"),
    "labels": Record("data.fitted:Labels", "vocabulary"),
    "words": Record("data.fitted:Words", "vocabulary idf whole"),
}

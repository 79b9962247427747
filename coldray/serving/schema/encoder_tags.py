"""The tags of the fitted encoders."""

from coldray.serving.schema.record import Record

ENCODER_TAGS = {
    "encoders": Record("data.encoders:Encoders", "features categories"),
    "encoder": Record("data.encoders:Encoder", "name kind normalize columns dtype"),
    "vocabulary": Record("data.encoders:Vocabulary", "tokens"),
    "labels": Record("data.encoders:Labels", "vocabulary"),
    "words": Record("data.encoders:TfIdf", "vocabulary idf tokenize"),
    "splines": Record("data.encoders:Splines", "knots"),
    "whole words": Record("data.tokens:words_of"),
    "cut words": Record("serving.migrations.from_format_1:cut_words"),
}

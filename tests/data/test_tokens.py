import pytest

from coldray.data.tokens import words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("हिन्दी की किताब", ["हिन्दी", "की", "किताब"]),
        ("தமிழ் புத்தகம்", ["தமிழ்", "புத்தகம்"]),
        ("كِتَاب שָׁלוֹם", ["كتاب", "שלום"]),
        ("น้ำดี", ["น้ํ", "า", "ดี", "น้ํา", "าดี"]),
        ("Ọ̀yọ́ a Café 科幻 1\ufe0f\u20e3", ["ọ̀yọ́", "café", "科", "幻", "科幻"]),
    ],
)
def test_a_combining_mark_is_part_of_its_word(text, words):
    assert words_of([text]) == [words]


def test_a_texts_words_do_not_depend_on_the_other_texts():
    assert words_of(["The cat's 2 hats", "हिन्दी"])[0] == words_of(["The cat's 2 hats"])[0] == ["the", "cat", "hats"]

import re

import pytest
from markdown_it import MarkdownIt

import coldray
from tests.report.hostile import LABELS


def markdown_rows(text):
    """The cells of a table as a Markdown parser reads them, and the kinds of markup that it finds in them."""
    rows, kinds = [], set()
    for token in MarkdownIt().enable(["table", "strikethrough"]).parse(text.partition("\n\n")[0]):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append("".join(child.content for child in token.children))
            kinds |= {child.type for child in token.children}
    return rows, kinds


def test_markdown_holds_the_summarys_numbers_and_adjusted_marks(decided):
    results = decided
    header, *rows = markdown_rows(results.to_markdown(["AUC", "precision@1", "gini@10"]))[0]
    assert header == ["entry", "auc", "precision@1", "gini@10", "gain in ndcg@10", "95% interval"]
    by_name, marks = {row[0].removesuffix(" (baseline)").removeprefix("als/"): row for row in rows}, set()
    for place, metric in enumerate(header[1:4], 1):
        for row in results.summary(metric).itertuples():
            marks.add(mark := (" ↑" if row.gain > 0 else " ↓") * (row.p_adjusted < 0.05))
            assert by_name[row.method][place] == f"{row.mean:z.4f}{mark}"
    assert marks == {"", " ↑", " ↓"}


def test_hostile_labels_stay_text_in_markdown(hostile):
    rows, kinds = markdown_rows(hostile[0].to_markdown())
    assert {f"_als/{label}" for label in LABELS} <= {row[0] for row in rows}
    assert kinds == {"text", "strong_open", "strong_close"}


def test_latex_is_a_booktabs_table_with_the_best_in_bold_and_marked(decided):
    results = decided
    latex, best = results.to_latex("ndcg@10"), results.summary("ndcg@10")["mean"].max()
    assert re.findall(r"\\(\w+)rule", latex) == ["top", "mid", "bottom"]
    assert rf"\textbf{{{best:.4f}}}\rlap{{$^\uparrow$}}" in latex
    assert "max-t" in latex
    assert latex.isascii()


def test_hostile_labels_stay_text_in_latex(hostile):
    latex = hostile[0].to_latex()
    assert r"\_als/{[}a{]}\_ \& \% \$\textbackslash{}x\$ \#\{\textasciitilde{}\textasciicircum{}\} &" in latex
    assert {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines() if line.endswith(r"\\")} == {5}
    assert not re.search(r"(?<!\\)[%_#]", latex)


@pytest.mark.parametrize("form", ["to_latex", "to_markdown", "_repr_html_"])
def test_synthetic_data_and_contaminated_donors_are_labelled(hostile, form):
    text = getattr(hostile[0], form)()
    assert "Synthetic data" in text
    assert "Tainted (contaminated) saw the test items in training, so gains with it are overstated" in text


def test_an_unknown_metric_is_refused(ordinary):
    with pytest.raises(coldray.InputError, match="Did you mean 'auc'"):
        ordinary[0].to_latex(["aucc"])

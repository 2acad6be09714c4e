from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from core.answering.answer import Answer, Citation
from core.answering.export import to_markdown
from core.retrieval.results import SearchOptions, SearchResult
from core.sample import EXAMPLES, SAMPLE_NAME

MARKUP = [
    *"*_`\\#>|[]()!-+= ",
    *["<img src=x>", "![a](http://example.com)", "&amp;", "1. ", "---", "~~", "    ", "a"],
]


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_an_export_holds_the_answer_its_sources_and_the_chain(sample_library):
    example = EXAMPLES[0]
    *_, answer = sample_library.ask(example.question, SearchOptions(k=3))
    text = Rendered(to_markdown(answer)).text
    assert text.startswith(example.question)
    assert "Sleeve gland nut | M30 | 36 mm | 3.5 Nm" in text
    assert f"[1] {SAMPLE_NAME}, page {example.page}" in text
    assert f"From page {example.context_page}, " in text


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(MARKUP), max_size=8).map("".join).filter(str.strip))
def test_text_stays_text(text):
    cited = Citation(1, text, 1, text, text, ())
    answer = Answer(f"{text}\n{text}", (cited,), SearchResult(text, (), (), False), notice=text)
    rendered = Rendered(to_markdown(answer))
    assert rendered.tags <= {"h1", "h2", "p", "br", "blockquote", "ul", "li"}
    assert " ".join(rendered.text.split()).count(" ".join(text.split())) >= 6

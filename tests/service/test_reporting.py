from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import matplotlib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from thalweg_service.errors import NotFoundError
from thalweg_service.reporting.figures import Plot, plot_named
from thalweg_service.reporting.labels import label, plain
from thalweg_service.reporting.page import Bullets, Code, Finding, Folded, Math, Page, Row, Section, Table
from thalweg_service.reporting.style import styled

MARKUP = '"><script>alert(1)</script>'


def titled(text):
    def draw():
        figure = Figure(figsize=(2, 0.5))
        figure.text(0.1, 0.4, text)
        return figure

    return Plot("title", "A title.", draw)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(("image_format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_figure_has_the_same_bytes_from_any_thread(image_format, start):
    plots = [titled(rf"$\frac{{\Omega_{i}}}{{h^{i}}}$") for i in range(4)]
    before = dict(matplotlib.rcParams)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda plot: plot.render(image_format), plots))
    assert together == [plot.render(image_format) for plot in plots]
    assert len(set(together)) == 4
    assert all(image.startswith(start) for image in together)
    assert dict(matplotlib.rcParams) == before


def test_a_figure_is_laid_out_so_that_its_labels_fit():
    figure = Figure(figsize=(2, 1.5), layout="constrained")
    axes = figure.add_subplot(xlabel="$x$", ylabel="$y$", ylim=(-0.12345, -0.11), title="title")
    Plot("small", "", lambda: figure).render("pdf")
    with styled():
        box = axes.get_tightbbox()
    assert all(figure.bbox.contains(*corner) for corner in box.corners())


def test_a_page_finds_its_plots_at_any_depth():
    plots = [titled(letter) for letter in "abc"]
    page = Page("", "", [plots[0]], [Section("", ["text", Folded("", [Row(plots[1:])])])])
    assert page.plots() == plots


def test_an_unknown_figure_is_refused_with_the_known_names():
    with pytest.raises(NotFoundError, match="are title"):
        plot_named([titled("a")], "corner")


@pytest.mark.parametrize("latex", [r"\frac{a", r"\input{notes}", "a$ b $c", "a\\", "a^b^c", "{" * 90 + "a" + "}" * 90])
def test_a_label_that_cannot_be_typeset_gives_way_to_the_name(latex):
    assert label(latex, "name") == "name"


def test_labels():
    assert label(r"\Omega_{\rm m}", "omegam") == r"$\Omega_{\rm m}$"
    assert plain("$a$") == r"\$a\$"
    assert plain("cosmological_parameters--omega_m", 15) == "cosmolo…omega_m"


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from([*"$\\{}^_ a1%#&\n\0é宇", r"\rm", r"\frac", r"\,", r"\left("]), max_size=6).map("".join)
)
def test_any_text_can_be_drawn_and_shown(text):
    assert titled(label(text, text)).render("svg").endswith(b"</svg>\n")
    assert "</html>" in Page("", "", [Math(text, text)], []).html()


def test_a_long_equation_can_break_between_its_outer_terms():
    latex = " + ".join([r"\ln\left(a - b\right)\,c^{d + e}"] * 4) + " = -1"
    assert Parsed(Page("", "", [Math(latex, "")], []).html()).tags.count("svg") == 5


def test_every_string_on_a_page_stays_text():
    blocks = [
        MARKUP,
        Math("x", MARKUP),
        Math(r"\nonsense", MARKUP),
        Finding(MARKUP, [(MARKUP, MARKUP)], MARKUP),
        Table([MARKUP], [[MARKUP]]),
        Folded(MARKUP, [Bullets([MARKUP]), Code(MARKUP, MARKUP)]),
        Plot(MARKUP, MARKUP, titled("a").draw),
    ]
    parsed = Parsed(Page(MARKUP, MARKUP, blocks, [Section(MARKUP, ["text"]), Section("Empty", [])]).html())
    assert "script" not in parsed.tags
    assert parsed.text.count(MARKUP) == 17
    assert parsed.tags.count("svg") == parsed.tags.count("img") == parsed.tags.count("h2") == 1

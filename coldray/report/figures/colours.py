"""The colours of figures and pages. Shape, lightness or words always repeat what a colour says.

Each has one meaning on a page. Blue is the verdict's choice, red is a clear loss, and greys are all that has no name.
"""

# Okabe and Ito's, which the colour-blind can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
BROWN, OLIVE, PURPLES = "#a0663a", "#999933", ("#5b46a3", "#8b7cc8", "#b9b0e0", "#e0dcf3")
NAVY, PLUM, ICE = "#0b3c5d", "#8c4a72", "#b9dff5"
INK, GREY, SILVER, PALE, SHADE, PAPER = "#1c2430", "#5f6975", "#aab2bc", "#dfe3e8", "#f3f5f7", "#ffffff"

# Those that change in dark mode, by their name in a page's style: the light colour, then the dark one.
THEMED = {
    "ink": (INK, "#e6eaf0"),
    "grey": (GREY, "#a3adba"),
    "silver": (SILVER, "#66707c"),
    "rule": (PALE, "#343c48"),
    "shade": (SHADE, "#1e252f"),
    "paper": (PAPER, "#14191f"),
    "blue": (BLUE, "#5cb8f5"),
    "amber": ("#946000", "#f0b94d"),
    "blue-wash": ("#eaf4fa", "#142c3d"),
    "amber-wash": ("#fff6e0", "#33290f"),
}

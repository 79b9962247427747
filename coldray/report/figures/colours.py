"""The colours of figures and pages. Shape, lightness or words always repeat what a colour says."""

# Okabe and Ito's, which the colour-blind can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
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
    "sky": (SKY, "#2f7199"),
    "navy": (NAVY, "#3d78a8"),
    "amber": ("#946000", "#f0b94d"),
    "blue-wash": ("#eaf4fa", "#142c3d"),
    "amber-wash": ("#fff6e0", "#33290f"),
}

"""The font families that every installation has."""

GENERIC = {"sans-serif": "Roboto", "serif": "Source Serif 4", "monospace": "Noto Sans Mono"}
# In the order in which they are searched for a character that the chosen font lacks.
SHIPPED = (
    "Roboto",
    "Noto Sans",
    "Inter",
    "Noto Sans Symbols 2",
    "STIX Two Math",
    "Noto Sans Mono",
    "Arimo",
    "Source Serif 4",
    "Noto Serif",
    "JetBrains Mono",
)

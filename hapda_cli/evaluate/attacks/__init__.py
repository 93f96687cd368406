"""Changes to a text that are meant to get it past a detector, for measuring robustness."""

# RAID's attacks that follow rules, those that need a model, and the two that query a detector.
BY_RULE = (
    "alternative_spelling",
    "article_deletion",
    "homoglyph",
    "insert_paragraphs",
    "number",
    "upper_lower",
    "whitespace",
    "zero_width_space",
)
BY_MODEL = ("paraphrase", "perplexity_misspelling", "synonym")
GREEDY = ("deepwordbug", "textbugger")

"""The LaTeX that is left in papers' abstracts: type styles, quotes and escapes. Formulas and citations stay."""

import re

ABOUT_LATEX = re.compile(r"TeX|[Ll]atex|LATEX")
STYLED = re.compile(
    r"\\(?:emph|text(?:it|bf|tt|sc|sl|sf|rm)|underline|url)\{([^{}]+)\}|(?<![\w^}])\{\\(?:em|it|bf|tt|sc) ([^{}]+)\}"
)
QUOTED = re.compile(r"(?<![`\w])``(?=\w)([^`\n]{1,200}?)(?:''|\")")
ESCAPED = re.compile(r"(?<=\d)\\(?=%)|(?<= )\\(?=& )")


def without_latex(text: str) -> str:
    if not ("\\" in text or "``" in text) or ABOUT_LATEX.search(text):  # there a command is what the article says
        return text
    for _ in range(2):  # bold italics are one style inside another
        text = STYLED.sub(r"\1\2", text)
    return QUOTED.sub(r"“\1”", ESCAPED.sub("", text))

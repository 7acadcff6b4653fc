"""Markdown: telling it from text that has stars and brackets of its own, and turning it into HTML."""

import re

FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\s*\n(?:#.*\n){0,9}[\w-]+ ?[:=].*\n(?:.*\n){0,200}?\1[ \t]*(?:\r?\n|\Z)")
ONLY_IN_MARKDOWN = re.compile(
    r"\]\((?:https?://|\.{0,2}/)\w[^\s()\[\]]*[ )]"  # a link
    r"|!\[[^\[\]\n]*\]\([^\s()\[\]]+\.[a-z]{3,4}\)"  # an image
    r"|^#{1,6} (?!of )\w[^#\n]*\n\r?\n"  # a heading, unlike Weibo's "# topic #" and "# of patients"
    r"|^```\w*\r?$"
    r"|^\| ?:?-{3,}:? ?\|"  # the rule under a table's header
    r"|(?<!\S)\*\*[A-Za-z0-9][A-Za-z0-9 ,.%'-]{0,200}[A-Za-z0-9.:%]\*\*(?![^\s,.:;])"  # bold words in English
    r"|^(?:- |\d+\. )?\*\*\w[^*\n]{1,200}(?:：\*\*|\*\*：)",  # a bold label, unlike a masked name: 张**和李**
    re.M,
)
# CommonMark wants a space after **注意：**, which Chinese never has.
BOLD_IN_CHINESE = re.compile(r"\*\*([^\s*][^*\n]{0,200}[：。！？”）])\*\*")
HEADING = re.compile(r"^#{1,6} (?!of )\w[^#\n]*$", re.M)
MASKED_NAME = (
    r"[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶苏魏吕丁沈姚卢姜崔]\*\*"
)
# What a Markdown parser would take away, though its writer meant it.
MEANT = re.compile(
    r"(?<=[0-9A-Za-z)])\*{1,8}(?=[0-9A-Za-z(])|(?<!\*)\*(?=ST)"  # a*b*c, (a+b)**2, 138****5678, *ST shares
    r"|\*{1,4}[省市县区镇乡]\*{1,4}(?=[市县区镇乡村路街])"  # a masked address
    rf"|{MASKED_NAME}(?:[^*\n\[>]{{0,200}}{MASKED_NAME})+"
    r"|^\[(?=[^\[\]\n]+\]:(?! *<?(?:https?:|www\.|[./#])))"  # [来源]: 新华社, which defines no link
    r"|^>(?==? ?\d)|(?<=^\d{4})\.",  # more than 50%; a year that ends a sentence
    re.M,
)
# Noncharacters, which Unicode keeps for such use.
HIDE, RESTORE = str.maketrans("*[>.", "\ufdd0\ufdd1\ufdd2\ufdd3"), str.maketrans("\ufdd0\ufdd1\ufdd2\ufdd3", "*[>.")


def is_markdown(text: str) -> bool:
    """Whether the text has what only Markdown has. Lists, quotes and stars are in ordinary text too."""
    return bool(ONLY_IN_MARKDOWN.search(text) or FRONT_MATTER.match(text)) or len(HEADING.findall(text)) > 1


def markdown_html(text: str) -> str:
    from cmarkgfm import Options, markdown_to_html_with_extensions

    text = MEANT.sub(lambda meant: meant[0].translate(HIDE), FRONT_MATTER.sub("", text))
    # "Unsafe" hands the text's own tags on. One tilde is a range in Chinese: 3~5天.
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE
    page = markdown_to_html_with_extensions(text.encode(errors="replace").decode(), options, ["table", "strikethrough"])
    page = BOLD_IN_CHINESE.sub(r"\1", page)
    page = re.sub(r">\n(?=<t[dh])", ">", page)  # a table's row is one line
    return page.translate(RESTORE)

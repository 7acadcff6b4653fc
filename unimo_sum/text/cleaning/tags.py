"""Telling a text's markup from what only looks like it: `a<b`, `<Frozen>`, or a tag that the article is about."""

import re
from collections import Counter

from unimo_sum.text.cleaning.browser import BLOCKS, NOT_TEXT, STRUCK, is_element

NAME = r"[A-Za-z][A-Za-z0-9:_-]{0,40}"
# Each pattern stops at the next bracket, which keeps its time linear. A text may have been cut short inside a tag.
BRACKET = re.compile(
    rf"<(?:(?P<end>/)?(?P<name>{NAME})(?P<attributes>\s[^<>]*(?=>)|\s+{NAME}=[^<>]*|(?=/?>))/?>?"
    r"|(?P<declaration>!--|!doctype[^<>]*>|!\[(?:if|endif)[^<>]*>|\?xml[^<>]*>))?",
    re.I,
)
END_TAG = re.compile(rf"</({NAME})\s*>")
PAGE_START = re.compile(r"\s*<(?:!doctype html|\?xml|html[\s>](?!\s*(?:标签|元素|tag|element)))", re.I)
FIRST_ATTRIBUTE = re.compile(rf"\s+{NAME}=|.*=\s*[\"']", re.S)
LONE_AMPERSAND = re.compile(r"&(?!#|nbsp|[A-Za-z0-9]{1,31};)")
# What follows a tag that is being talked about.
TALK = re.compile(
    r"\s?[”’」`]?\s?(?:(?:标签|标记|元素|开始|开头|结束|结尾|之间|表示|用于|用来|换行|tags?\b|elements?\b)(?!.{0,2}</)"
    r"|[是可能会][^<。，]{0,8}(?:标签|元素|换行)(?!.{0,2}</)"
    r"|(?:[和与及或、…]+|\.\.\.|and|or)\s?</)"
)
SENTENCE_EDGES = "\n。！？.!?”"


def is_page(text: str) -> bool:
    """Whether the text is HTML from its start to its end."""
    text = text.strip()
    if not text.startswith("<"):
        return False
    if PAGE_START.match(text):
        return True
    is_enclosed = text.endswith(">") and END_TAG.search(text)
    return bool(is_enclosed and (text.endswith(("</p>", "</div>")) or html_of(text)))


def html_of(text: str, in_page: bool = False) -> str | None:
    """The text as HTML, with each `<` and `&` escaped that is part of what it says. None if it has no markup."""
    if "<" not in text:
        return None
    reader = TagReader(LONE_AMPERSAND.sub("&amp;", text), in_page)
    page = BRACKET.sub(reader.read, reader.text)
    return page if reader.markup_end else None


class TagReader:
    """Judges a text's brackets in order. Inside a page nearly every tag is markup; in prose it has to show it."""

    def __init__(self, text: str, in_page: bool) -> None:
        self.text, self.in_page = text, in_page
        self.last_ends = {tag[1].lower(): tag for tag in END_TAG.finditer(text)}
        self.last_comment_end = text.rfind("-->")
        self.markup_end = 0  # of the last tag that was markup
        self.opened: Counter[str] = Counter()
        self.mentioned: Counter[str] = Counter()

    def read(self, tag: re.Match[str]) -> str:
        if not self.is_markup(tag):
            return "&lt;" + tag[0][1:]
        self.markup_end = tag.end()
        return tag[0]

    def is_markup(self, tag: re.Match[str]) -> bool:
        if tag["declaration"] == "!--":
            return tag.end() <= self.last_comment_end and (self.in_page or self.stands_apart(tag))
        if not tag["name"]:
            return bool(tag["declaration"]) and not self.is_talked_about(tag)
        name = tag["name"].lower()
        if tag["end"]:
            return self.is_end_tag(tag, name)
        is_markup = self.is_start_tag(tag, name)
        (self.opened if is_markup else self.mentioned)[name] += 1
        self.in_page |= is_markup and name in BLOCKS - {"br"}
        return is_markup

    def is_end_tag(self, tag: re.Match[str], name: str) -> bool:
        if self.mentioned[name] and not self.opened[name]:
            self.mentioned[name] -= 1
            return False
        if self.opened[name]:
            self.opened[name] -= 1
            return True
        return self.in_page or (is_element(name) and self.stands_apart(tag) and not self.is_talked_about(tag))

    def is_start_tag(self, tag: re.Match[str], name: str) -> bool:
        last_end = self.last_ends.get(name)
        is_closed = tag[0].endswith("/>") or (last_end is not None and last_end.start() >= tag.end())
        has_values = bool(FIRST_ATTRIBUTE.match(tag["attributes"]))
        is_comparison = len(name) == 1 and tag["attributes"].strip() not in ("", "hidden")  # a<b and c>d
        if not (is_closed or has_values or (is_element(name) and not is_comparison)):
            return False
        stands_apart, hides = self.stands_apart(tag), name in NOT_TEXT
        if self.in_page and (stands_apart or (is_closed and not hides)):
            return True
        if self.is_talked_about(tag):
            return False
        if hides:
            return is_closed and (stands_apart or self.in_page)
        is_void = name == "img" or (name == "input" and "hidden" in tag["attributes"])
        if self.in_page or name == "br" or (is_void and has_values):
            return True
        if self.mentioned[name] and not is_closed:
            return False
        if is_closed and name not in BLOCKS:
            return is_element(name) or has_values or stands_apart or ":" in name
        if is_closed and last_end and self.text[last_end.end() : last_end.end() + 1] in "<\n":
            return True
        touches_tag = self.text.startswith("<", tag.end()) or 0 < self.markup_end == tag.start()
        return stands_apart and name not in STRUCK and (is_closed or has_values or touches_tag or name in ("p", "hr"))

    def stands_apart(self, tag: re.Match[str]) -> bool:
        """Whether it comes between sentences or straight after markup, and so is no word of a sentence."""
        start = tag.start()
        while start > self.markup_end and self.text[start - 1] in " \t\r\u3000":
            start -= 1
        return start == self.markup_end or self.text[start - 1] in SENTENCE_EDGES

    def is_talked_about(self, tag: re.Match[str]) -> bool:
        before, after = self.text[tag.start() - 1 : tag.start()], self.text[tag.end() : tag.end() + 20]
        is_quoted = before + after[:1] in ("``", "“”", "‘’", "「」", '""')
        is_spaced_like_a_word = before in ("", " ") and after[:1] == " " and after[1:2].islower()
        return is_quoted or (is_spaced_like_a_word and not self.in_page) or bool(TALK.match(after))

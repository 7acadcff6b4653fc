"""The report's words, in English and in Chinese. The terminal shows English, and the page the data's language."""

from dataclasses import dataclass

PHRASES = {
    # What is counted
    "char": ("characters", "字"),
    "word": ("words", "英文单词"),
    "mixed": ("words and characters", "英文单词和汉字"),
    "jieba": ("jieba words", "jieba 词"),
    "first char": ("first {0} characters", "前 {0} 个字"),
    "first word": ("first {0} words", "前 {0} 个单词"),
    "first mixed": ("first {0} words or characters", "前 {0} 个单词或汉字"),
    "first sentence": ("first {0} sentences", "前 {0} 句"),
    "first whole sentence": ("first sentence", "第一句"),
    "row": ("{0:,} row", "{0:,} 行"),
    "rows": ("{0:,} rows", "{0:,} 行"),
    # The verdict
    "better": ("The summaries are better than copying the opening", "生成的摘要好于照抄开头"),
    "worse": ("The summaries are worse than copying the opening", "生成的摘要不如照抄开头"),
    "level": (
        "The summaries are not clearly better or worse than copying the opening",
        "生成的摘要与照抄开头分不出高下",
    ),
    "verdict": ("{0} ({1}): {2}.", "{0}（{1}）：{2}。"),
    "figures": (
        "ROUGE-L {0:.1f} against {1:.1f} on {2}, p = {3:.3f}",
        "在 {2}上，ROUGE-L 为 {0:.1f} 对 {1:.1f}，p = {3:.3f}",
    ),
    "baseline, better": (
        "The predictions{0} are better than the baseline{1}: {2}.",
        "生成的摘要{0}好于对比系统{1}：{2}。",
    ),
    "baseline, worse": (
        "The baseline{1} is better than the predictions{0}: {2}.",
        "对比系统{1}好于生成的摘要{0}：{2}。",
    ),
    "baseline, level": (
        "It is not clear whether the predictions{0} or the baseline{1} is better: {2}.",
        "生成的摘要{0}与对比系统{1}分不出高下：{2}。",
    ),
    "file": (" ({0})", "（{0}）"),
    "no verdict": (
        "Without sources, there is no telling whether the summaries are better than copying the opening.",
        "没有原文，无法判断生成的摘要是否好于照抄开头。",
    ),
    # Scores
    "title": ("{0} against {1}", "{0} 对照 {1}"),
    "scores": ("Scores", "评分报告"),
    "heading": ("Standard scores on {0}, with 95% intervals, over {1}", "标准分数及 95% 置信区间（按{0}计，共 {1}）"),
    "left out": (" ({0:,} with no reference left out)", "，另有 {0:,} 行没有参考摘要，未计入"),
    "predictions": ("predictions", "生成的摘要"),
    "references": ("references", "参考摘要"),
    "baseline": ("baseline", "对比系统"),
    "gain over opening": ("gain over opening", "领先照抄开头"),
    "gain over baseline": ("gain over baseline", "领先对比系统"),
    "p": ("p, paired test", "配对检验 p 值"),
    "some sources": (
        "The {0:,} of those {1:,} rows that have a source, and so an opening",
        "这 {1:,} 行中有原文、可以照抄开头的 {0:,} 行",
    ),
    "signature": ("Signature: {0}", "评分设置：{0}"),
    "intervals": ("Scores and their intervals", "分数及其置信区间"),
    "paddlenlp": ("As PaddleNLP's example scores it", "按 PaddleNLP 示例的算法"),
    "two blocks": (
        "That is how PaddleNLP's example scores: it counts each n-gram once and drops dots, unlike standard ROUGE.",
        "与标准分数不同：它的 ROUGE 按字计算，每个 n-gram 只算一次，且忽略句点。",
    ),
    # Faults
    "faults": ("Length and faults", "长度与问题"),
    "misses": ("What ROUGE misses", "ROUGE 看不出的问题"),
    "mean_length": ("mean length, {0}", "平均长度（{0}）"),
    "empty": ("empty", "为空"),
    "unfinished": ("unfinished", "没写完"),
    "repetitive": ("repetitive", "有重复"),
    "copied": ("wholly copied", "整段照抄原文"),
    "unsupported": ("unsupported number or name", "有原文没有的数字或名称"),
    "unknown": ("unknown", "未知"),
    "no flags": (
        "Only the decoder knows what is unfinished: predict records it in .jsonl, .csv and .xlsx output.",
        "是否写完只有生成时才知道：predict 会把它记在 .jsonl、.csv 和 .xlsx 输出里。",
    ),
    "no sources": (
        "The references came with no sources, so there is no opening to score and no check against them.",
        "参考摘要没有附带原文，因此无法给照抄开头评分，也无法对照原文检查。",
    ),
    "by length": ("Summaries by length, %", "摘要的长度分布（%）"),
    "length axis": ("length from, in {0}", "长度下限（{0}）"),
    "by source": ("ROUGE-L by length of the source", "不同原文长度下的 ROUGE-L"),
    "source axis": ("source length in {0}", "原文长度（{0}）"),
    # Example rows
    "best": ("Best rows", "得分最高的行"),
    "worst": ("Worst rows", "得分最低的行"),
    "random": ("Random rows", "随机抽取的行"),
    "empty rows": (
        "The prediction is empty in {0}: {1}. They are not shown.",
        "有 {0}的摘要为空：{1}。这些行不再列出。",
    ),
    "marked": ("Marked text is copied by the prediction.", "标黄的文字被生成的摘要照抄。"),
    "row number": ("row {0}", "第 {0} 行"),
    "prediction": ("prediction", "生成"),
    "reference": ("reference", "参考"),
    "source": ("source", "原文"),
    "not in source": ("unsupported", "原文没有"),
    "blank": ("(empty)", "（空）"),
    "skipped": ("… ({0:,} more characters) …", "……（略去 {0:,} 字）……"),
}


@dataclass(frozen=True)
class Wording:
    """`say("rows", 3)` gives that phrase, filled in."""

    chinese: bool = False

    def __call__(self, phrase: str, *values: object) -> str:
        return PHRASES[phrase][self.chinese].format(*values)

    def rows(self, count: int) -> str:
        return self("row" if count == 1 else "rows", count)


ENGLISH = Wording()

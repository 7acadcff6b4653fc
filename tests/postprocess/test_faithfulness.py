import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum.postprocess.copied_spans import copied_spans
from unimo_sum.postprocess.faithfulness import unsupported

TEXTS = st.text("零一两三十百千万亿点分之成多人元%.,-0159３aAKsİé²至 桥", max_size=20)


@pytest.mark.parametrize(
    ("summary", "source", "hits"),
    [
        ("投资2亿", "投资2万", ["2亿"]),
        ("利率3.5%", "利率35%，票价3.5元", ["3.5%"]),
        ("三人受伤", "三家店的两人受伤", ["三人"]),
        ("三人受伤", "3名工人受伤", []),
        ("3万人到场", "三万人到场", []),
        ("售价1299元", "售价1,299块", []),
        ("售价１２元", "售价12元", []),
        ("融资5亿美元", "融资5亿元", ["5亿美元"]),
        ("增长三成", "增长百分之三十", []),
        ("四分之一停产", "25%停产", []),
        ("至少涨3%", "涨3-5%", []),
        ("再融资120亿股价下跌", "募集120亿元", []),
        ("千亿元市场", "规模达到千亿。", []),
        ("涨3%", "第3，上涨", ["3%"]),
        ("1.2万人", "12345人", []),
        ("1万人", "14000人", ["1万人"]),
        ("近3万人", "28500人", []),
        ("十五万游客到场", "二十五万游客到场", ["十五万"]),
        ("十五万游客到场", "15万游客到场", []),
        ("票房破1000亿", "票房破1000万", ["1000亿"]),
        ("千亿市场", "市场规模1000万", ["千亿"]),
        ("千亿市场", "市场规模1400亿元", []),
        ("数十万游客", "游客达36万", []),
        ("月薪三万五", "月薪三万", ["三万五"]),
        ("二十五城限购", "35城限购", ["二十五"]),
        ("一点五亿成交", "150,000,000成交", []),
        ("兩萬人到場", "2萬人到場", []),
        ("五一出行千万别大意，万万不可", "假期出行要小心", []),
        ("热线13800138001", "热线13800138000", ["13800138001"]),
        ("08年开业", "5年后，即2008年开业，2020年扩建", []),
        ("2014年开业", "2013年开业", ["2014年"]),
        ("一个万一：三星十分看好百度", "公司看好", []),
        ("十人被抓，获刑十年，一小时内百人被困", "多人被抓并获刑", ["十人", "十年", "一小时", "百人"]),
        ("十人获刑十年，一小时救出百人", "10名男子获刑10年，60分钟救出120人", []),
        ("一起事故一度十分危险，四处一片漆黑", "事故很危险", []),
        ("3人被抓", "查封三处窝点", ["3人"]),
        ("3人被抓", "涉及3个城市", ["3人"]),
        ("3人被抓", "3个年轻男子落网", []),
        ("罚5000元", "查获五千余瓶", ["5000元"]),
        ("罚5000元", "罚款5000并拘留", []),
        ("3家被查", "三辆车被查", ["3家"]),
        ("3起案件", "三宗案件", []),
        ("2死8伤", "两人死亡，8岁男孩受伤", ["8伤"]),
        ("二十人受伤", "22人受伤", ["二十人"]),
        ("超3万人", "28500人", ["3万人"]),
        ("30多人", "36人", []),
        ("8年未涨", "2008年以来未涨", ["8年"]),
        ("至少判3年", "判3至5年", []),
        ("罚3至5万元", "罚3万元至5万元", []),
        ("五成网友反对", "一半网友反对", []),
        ("105个，10⁶个，10⁵个，十万个", "每升10⁵个", ["105个", "10⁶个"]),
        ("十几人受伤，损失二十几万", "3人受伤，损失2万", ["十几人", "二十几万"]),
        ("十几人受伤，损失二十几万", "14人受伤，损失26万", []),
        ("A $2B deal", "It is worth $2 billion.", []),
        ("It cost £5 million", "The £5m bridge", []),
        ("iPhone6支持WiFi", "IPHONE 6支持Wi-Fi", []),
        ("iPhone7与App，App", "iPhone6与Apple", ["iPhone7", "App"]),
        ("Rain stops play in Oslo for three days", "Play in Bergen was halted for 2 days.", ["Oslo", "three days"]),
        ("Firm raises $2 million", "It got 2,000,000 dollars.", []),
        ("One of the best GANs for RL", "A GAN for reinforcement learning.", []),
        ("Heavy Rain Halts Final Match At NASA", "It was wet.", ["NASA"]),
    ],
)
def test_hits(summary, source, hits):
    assert unsupported(summary, source) == hits


@pytest.mark.parametrize("run", ["7", ",777", "x", "7 ", "Ab ", "万", "(", "，"])
def test_a_long_run_is_checked_against_itself(run):
    text = "新桥" + run * (20_000 // len(run))
    assert unsupported(text, text) == []
    assert copied_spans(text, text) == [(0, len(text.rstrip()))]


@given(TEXTS)
def test_a_text_supports_itself(text):
    assert unsupported(text, text) == []


@given(TEXTS, TEXTS)
def test_hits_are_written_as_in_the_summary(summary, source):
    assert all(hit in summary for hit in unsupported(summary, source))


@pytest.mark.parametrize(
    ("summary", "source", "copied"),
    [
        ("新桥通车了", "新路旁，新桥今日通车。好了", ["新桥", "通车"]),
        ("smart hub售价25元", "İ Smart  Hub售价250元", ["Smart  Hub售价"]),
        ("Rain delays the match", "The train and the match had delays.", ["the match", "delays"]),
        ("", "新桥", []),
    ],
)
def test_copied_spans(summary, source, copied):
    assert [source[start:end] for start, end in copied_spans(summary, source)] == copied

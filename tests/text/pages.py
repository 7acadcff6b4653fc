"""Random articles dressed in HTML, with the numbers that a reader of each sees."""

import random

BLOCKS = ["<p>{}</p>", "<P class=a>{}", "<div>{}</div>", "<h2>{}</h2>", "<ul><li>{}</ul>", "<div>{}<br></div>"]
BLOCKS += ["<table><tr><td>{}</table>", "<blockquote><p>{}</blockquote>", "<section><font size=2>{}</section>"]
BLOCKS += ["<article><header><p>{}</p></header></article>", "<dl><dd>{}</dl>", "<center>{}</center>"]
INLINE = ["{}", "{}", "<b>{}</b>", '<a href="/7?a=1&b=2">{}</a>', "<span title='8>9'>{}</span>", "<i><u>{}</i></u>"]
UNSEEN = ["<!-- {} -->", "<script>a<{}</script>", "<style>p{{top:{}px}}</style>", "<span hidden>{}</span>"]
UNSEEN += ['<em style="Display: NONE">{}</em>', "<input type=hidden value={}>", "<template>{}</template>"]
UNSEEN += ["<noscript>{}</noscript>", "<meta name=a content={}>", '<img alt="{}">', "<video>{}</video>"]
UNSEEN += ['<span style="visibility:hidden">{}</span>', "<embed hidden title={}>", "<iframe>{}</iframe>"]
# A browser's innerText has these, or runs them into their neighbours.
NOT_THE_ARTICLE = ["<del>{}</del>", "<s>{}</s>", "<button>{}</button>", "<nav>{}</nav>"]


def dressed_article(seed, left_out=(*UNSEEN, *NOT_THE_ARTICLE)):
    rng, blocks, numbers = random.Random(seed), [], []
    for _ in range(rng.randint(1, 5)):
        pieces = []
        for _ in range(rng.randint(1, 3)):
            numbers.append(str(rng.randrange(10, 10_000)))
            cut = rng.randrange(len(numbers[-1]))
            digits = rng.choice(INLINE).format(numbers[-1][:cut]) + rng.choice(INLINE).format(numbers[-1][cut:])
            junk = rng.choice(left_out).format(rng.randrange(1000))
            before, after = rng.choice([("全长", "米，"), ("It carries ", " cars. "), ("", "人")])
            pieces += [before, *rng.sample([digits, junk], 2), after]
        blocks.append(rng.choice(BLOCKS).format("".join(pieces)))
    frame = rng.choice(["<!DOCTYPE html><title>2024</title>{}", "<div>{}</div>", "<html><body>{}</body></html>"])
    return frame.format(rng.choice(["", "\n"]).join(blocks)), numbers

"""How much each sentence of a text has in common with the others."""

import math
from collections import Counter


def centrality(sentences: list[Counter[object]]) -> list[float]:
    """Each sentence's summed TF-IDF cosine with the others: one product with their sum, not one for each pair."""
    frequency = Counter(term for terms in sentences for term in terms)
    vectors, total = [], dict.fromkeys(frequency, 0.0)
    for terms in sentences:
        weights = {term: count * math.log((1 + len(sentences)) / frequency[term]) for term, count in terms.items()}
        norm = math.hypot(*weights.values())
        vectors.append({term: weight / norm for term, weight in weights.items()})
        for term, weight in vectors[-1].items():
            total[term] += weight
    return [sum(weight * (total[term] - weight) for term, weight in vector.items()) for vector in vectors]

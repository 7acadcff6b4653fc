"""What /metrics reports."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("unimo_sum_requests", "Requests to summarize, by status.", ["status"], registry=own)
        self.seconds = Histogram("unimo_sum_request_seconds", "Time to a 200 answer.", buckets=SECONDS, registry=own)
        self.batches = Histogram("unimo_sum_batch_texts", "Texts decoded together.", buckets=SIZES, registry=own)
        self.queue = Gauge("unimo_sum_queue_texts", "Texts of the requests in hand.", registry=own)

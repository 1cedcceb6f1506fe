"""A run's documents."""

from console.client.engine import Engine
from loopwright.store import runs, texts


def read(engine: Engine, run_id: str, *names: str) -> str:
    """The first of these documents that the run has; empty if it has none."""
    documents = engine.store.read_now(runs.documents, engine.published(run_id).key)
    ref = next((documents[name] for name in names if name in documents), None)
    return engine.store.read_now(texts.get, ref) if ref else ""

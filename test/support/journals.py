"""Writing a journal as the node does."""

from mpdf_ros.core.effects import Decision


def journalled(journal, arbiter, now_ns, event):
    """Handle one event, and record it with its decisions. Gives those."""
    journal.keep_up(arbiter, now_ns)
    journal.record(now_ns, event)
    decisions = [effect for effect in arbiter.handle(event, now_ns) if isinstance(effect, Decision)]
    for decision in decisions:
        journal.record(now_ns, decision)
    arbiter.reflect()
    return decisions

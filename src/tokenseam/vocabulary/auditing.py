"""The audit's former place, until its importers have moved."""

from tokenseam.auditing.audit import Audit, as_data, audit

__all__ = ["Audit", "as_data", "audit"]

"""Gate a decision model's answers in process, and log decisions and outcomes to a trimset gateway."""

from ._client import Client
from ._http import VERSION
from ._verdict import Verdict, verdicts

__version__ = VERSION
__all__ = ["Client", "Verdict", "verdicts"]

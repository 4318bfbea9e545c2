"""Run from sdk/python with: python3 -m unittest"""

import logging
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "src"))
logging.getLogger("trimset").addHandler(logging.NullHandler())

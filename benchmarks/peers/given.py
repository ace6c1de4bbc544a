"""What the benchmark tells a peer."""

import os
from datetime import UTC, datetime

COUNT = int(os.environ["BURST_COUNT"])
DUE = datetime.fromtimestamp(int(os.environ["BURST_DUE"]), UTC)
POSTGRES = os.environ["BURST_POSTGRES"]
REDIS = os.environ["BURST_REDIS"]

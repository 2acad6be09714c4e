"""Pages and questions in, vectors out."""

import os

# Both libraries read these once, as they load.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

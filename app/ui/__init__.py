"""The screen. Gradio's analytics are turned off here, before anything can import it."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

"""Settings of Hugging Face's client. Import this before any library that downloads through it."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
from huggingface_hub import constants

# Some mirrors advise a timeout of decades, which overflows in httpcore2 2.19. A day does as well.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)

"""Settings for Hugging Face's client, which is slow to import and so is loaded only to download."""

import os

LONGEST_WAIT_SECONDS = 3600


def set_up_hub_client() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants

    # Its sockets fail on a timeout of weeks, which people set to mean no limit.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_SECONDS)

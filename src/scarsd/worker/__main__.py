"""Start the zygote. With `check-models` it calls models for `doctor --models`, and with `rehearse` it tries programs.

litellm reads its environment as it is imported, so the order here matters.
"""

import gc
import logging
import os
import sys
import warnings

# Slow to import, of no use here, and optional to httpx, which would import them.
UNWANTED = ("trio", "httpx._main")


def main() -> None:
    gc.disable()  # Importing makes many objects and next to no garbage.
    answers = os.dup(1)
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    logging.disable()  # litellm's logs can quote a key.
    warnings.simplefilter("ignore")
    os.environ.update(
        LITELLM_MODE="PRODUCTION",  # Or it loads a `.env` file.
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_OFFLINE_MODE="true",
        HF_HUB_OFFLINE="1",
        PYDANTIC_DISABLE_PLUGINS="__all__",
    )
    for name in UNWANTED:
        sys.modules[name] = None  # type: ignore[assignment]

    if sys.argv[1:] == ["check-models"]:
        from scarsd.worker.model_check import serve
    elif sys.argv[1:] == ["rehearse"]:
        from scarsd.worker.programs.check import serve
    else:
        from scarsd.worker.zygote import serve
    serve(answers)
    os._exit(0)  # Tearing down litellm's modules is slow, and nothing needs it.


if __name__ == "__main__":
    main()

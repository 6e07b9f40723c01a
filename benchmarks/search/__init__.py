"""What a prompt search gains for its calls, tokens and time: Evoke against GEPA and MIPROv2."""

import os

# Otherwise LiteLLM, which the rivals use, fetches a price list when it is imported.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

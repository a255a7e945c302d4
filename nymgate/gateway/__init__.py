"""The gateway: proxies the OpenAI and Anthropic APIs through a sanitizer."""

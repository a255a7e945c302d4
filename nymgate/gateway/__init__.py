"""The gateway: proxies the providers' APIs through a sanitizer."""

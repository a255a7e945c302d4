"""What outlives a request: cached answers, response chains and captures."""

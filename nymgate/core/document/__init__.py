"""Where text lives in the bodies of the provider APIs."""

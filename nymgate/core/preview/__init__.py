"""What the console, `scan` and `check` show: findings in the text as it was written, and the policy."""

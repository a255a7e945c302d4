"""What hiding values does to the answers of a real model. See docs/answers.md."""

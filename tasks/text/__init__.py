"""What the language tasks share: text, tokens, vectors and encoders."""

"""Model formats: a message goes in, tokens with spans come out."""

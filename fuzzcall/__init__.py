"""A property-based fuzzer for the tool-call parsers of LLM inference engines."""

"""`fuzzcall replay`: running stored crashers and fixtures on engines."""

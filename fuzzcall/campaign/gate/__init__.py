"""`run --base`: the same cases on two versions of an engine, aimed at what differs between them."""

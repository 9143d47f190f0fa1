"""Would `run --base` notice a small mistake, and stay quiet about a harmless edit?"""

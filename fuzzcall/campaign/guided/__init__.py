"""`--mode atheris`: a search that libFuzzer guides."""

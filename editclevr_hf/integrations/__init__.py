"""The tasks of vision-language models, in other people's harnesses."""

"""All text about scenes: questions and their programs, edit instructions, prompts, synonyms."""
